// Who has not reached the eye doctor, and who is due for screening again.
import { reportLink } from "../parts/assessment.js";
import { EXAM_COLUMNS, stateName } from "../parts/exam-table.js";
import { followReferral, markPatient } from "../parts/follow-up.js";
import { ownerName, recordLink } from "../parts/patient.js";
import { address, get, latestOnly } from "../shell/api.js";
import { action, button, field, named, textInput } from "../shell/controls.js";
import { el, setText } from "../shell/dom.js";
import { table } from "../shell/table.js";
import { day, decisionTag } from "../shell/words.js";
import { createLetters } from "./follow-up/letters.js";

const PAGE = 50;
const LISTS = [
  {
    show: "overdue",
    title: "Overdue",
    about: "Referrals that are past their date and have no outcome.",
    ofReferrals: true,
  },
  {
    show: "referred",
    title: "Open referrals",
    about: "Every referral that has no outcome yet.",
    ofReferrals: true,
  },
  { show: "recall", title: "Due again", about: "Patients to invite for screening." },
  {
    show: "marked",
    title: "Not invited",
    about: "Patients who have moved, have died or are under hospital care.",
  },
];

function create() {
  let list = LISTS[0];
  let offset = 0;
  const latest = latestOnly();
  const letters = createLetters();
  const search = textInput({ type: "search" });
  const by = el("input", { type: "date", min: "2000-01-01" });
  const byField = field("Due by (empty for today)", by);
  const about = el("p.quiet");
  const range = el("span.quiet", { role: "status" });
  const download = el("a.button", {}, "Export CSV");
  const tabs = LISTS.map((one) =>
    Object.assign(el("button", { type: "button" }, one.title), { onclick: () => choose(one) }),
  );
  const [previous, next] = [button("Previous", () => turn(-PAGE)), button("Next", () => turn(PAGE))];

  const act = (text, line, ask) =>
    named(
      button(
        text,
        async () => {
          await ask();
          await refresh();
        },
        "small",
      ),
      `${text}: ${ownerName(line)}`,
    );
  const lines = table({
    label: "Follow-up",
    key: ({ id }) => id,
    empty: "Nobody is on this list.",
    columns: [
      { title: "Patient", cell: (line) => recordLink(line.patient_number, ownerName(line)) },
      {
        title: "Exam",
        cell: ({ id, date, state }) => [reportLink(id, day(date)), el("span.quiet", {}, stateName(state))],
      },
      {
        title: "Decision",
        cell: ({ decision, reason }) => [decisionTag(decision), el("span.quiet", {}, reason)],
      },
      EXAM_COLUMNS.due,
      { title: "Progress", cell: ({ follow_up }) => follow_up },
      {
        title: "Record",
        cell: (line) =>
          el(
            "span.row.unbroken",
            {},
            (line.ofReferral || line.step) &&
              act("Steps", line, () => followReferral(line.id, ownerName(line))),
            act("Mark", line, () => markPatient(line.patient_number, ownerName(line))),
          ),
      },
    ],
  });

  async function refresh(options) {
    const { show, ofReferrals } = list;
    const query = { q: search.value, by: show === "recall" && by.validity.valid ? by.value : null };
    const answer = await latest(get("exams", { show, limit: PAGE, offset, ...query }, options));
    if (!answer) return;
    if (answer.exams.length === 0 && offset > 0) return turn(-PAGE);
    lines.show(answer.exams.map((line) => ({ ...line, ofReferral: ofReferrals })));
    lines.node.hidden = false;
    setText(
      range,
      answer.total
        ? `${offset + 1} to ${offset + answer.exams.length} of ${answer.total}, the most urgent first`
        : "",
    );
    previous.hidden = offset === 0;
    next.hidden = offset + PAGE >= answer.total;
    download.href = address(`follow-up/${show}.csv`, query);
  }

  async function turn(step) {
    offset = Math.max(0, offset + step);
    await refresh();
    lines.node.parentNode.scrollIntoView();
  }

  function choose(wanted) {
    if (wanted !== list) lines.node.hidden = true; // or one list's lines would stand under another's name
    [list, offset] = [wanted, 0];
    tabs.forEach((tab, place) => tab.setAttribute("aria-pressed", LISTS[place] === list));
    setText(about, list.about);
    byField.hidden = list.show !== "recall";
    return action(refresh)();
  }

  search.oninput = by.onchange = () => choose(list);
  const searchField = field("Part of an id or a name", search);
  searchField.classList.add("grows");
  const card = el(
    "section.card.stack",
    { "aria-label": "Lists" },
    el("div.row.tabs", {}, tabs, about),
    el("div.filters", {}, searchField, byField, download),
    lines.node,
    el("div.spread", {}, range, el("div.buttons", {}, previous, next)),
  );

  return {
    node: el("div.page", {}, letters.node, card),
    show: () => Promise.all([choose(list), letters.refresh()]),
    refresh: async () =>
      document.querySelector("dialog") ||
      Promise.all([refresh, letters.refresh].map((one) => one({ background: true }))),
    refreshEvery: 15_000,
  };
}

export default { name: "follow-up", title: "Follow-up", role: "operator", create };
