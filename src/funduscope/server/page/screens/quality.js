// The programme's figures for a period.
import { address, get, latestOnly } from "../shell/api.js";
import { clinic } from "../shell/clinic.js";
import { action, field } from "../shell/controls.js";
import { el, setText } from "../shell/dom.js";
import { table } from "../shell/table.js";

const FORMS = {
  count: (value) => value.toLocaleString("en"),
  share: (value) => `${(100 * value).toFixed(1)}%`,
  median: (value) => `median ${value}`,
  kappa: (value) => value.toFixed(2),
};

function intervalOf({ kind, low, high }) {
  const write = kind === "median" ? String : FORMS[kind];
  return low === null ? "–" : el("span.unwrapped", {}, `${write(low)} to ${write(high)}`);
}

function create() {
  const latest = latestOnly();
  const { today } = clinic.status;
  const first = el("input", { type: "date", min: "1971-01-01" });
  const last = el("input", { type: "date", min: "1971-01-01", value: today });
  const page = el("a.button", { target: "_blank" }, "Open the report");
  const download = el("a.button", {}, "Export CSV");
  const period = el("p.quiet.grows", { role: "status" });
  const figures = table({
    label: "The whole programme",
    key: ({ name }) => name,
    columns: [
      { title: "The whole programme", cell: ({ title }) => title },
      {
        title: "Value",
        numeric: true,
        cell: ({ kind, value }) => el("b.unwrapped", {}, value === null ? "–" : FORMS[kind](value)),
      },
      { title: "95% interval", numeric: true, cell: intervalOf },
      { title: "n", numeric: true, cell: ({ n }) => FORMS.count(n) },
      { title: "Counting", cell: ({ among }) => among },
    ],
  });

  async function show() {
    figures.node.hidden = page.hidden = download.hidden = true;
    setText(period, "");
    if (!first.validity.valid || !last.validity.valid) return; // a year that is half typed
    const report = await latest(get("quality", { first: first.value, last: last.value }));
    if (!report) return;
    const days = { first: report.first, last: report.last };
    page.href = address("quality.html", days);
    download.href = address("quality.csv", days);
    setText(period, `Exams of ${report.first} to ${report.last}.`);
    figures.show(report.measures.map(({ figures: [overall], ...measure }) => ({ ...measure, ...overall })));
    figures.node.hidden = page.hidden = download.hidden = false;
  }

  first.onchange = last.onchange = () => action(show)();
  const card = el(
    "section.card.stack",
    {},
    el("h2", {}, "Quality report"),
    el("div.filters", {}, field("From", first), field("To", last), period, page, download),
    el(
      "p.quiet",
      {},
      "The report and the CSV give each figure by site, camera and grader too. The report has plots.",
    ),
    figures.node,
  );
  return { node: el("div.page", {}, card), show: () => action(show)() };
}

export default { name: "quality", title: "Quality report", role: "grader", inMenu: true, create };
