// How often graders and the model agree.
import { scales } from "../parts/eye-grades.js";
import { get } from "../shell/api.js";
import { el, redraw } from "../shell/dom.js";
import { count, percent } from "../shell/words.js";

function crossTable(rows) {
  const names = scales().grade.map(({ label }) => label);
  const cell = (eyes, same) => el(same ? "td.numeric.same" : "td.numeric", {}, String(eyes));
  return el(
    "div.table",
    {},
    el(
      "table.matrix",
      {},
      el("caption", {}, "Eyes, by the grader's grade (rows) and the model's (columns)"),
      el(
        "thead",
        {},
        el(
          "tr",
          {},
          el("td"),
          names.map((name) => el("th.numeric", { scope: "col" }, name)),
        ),
      ),
      el(
        "tbody",
        {},
        rows.map((row, grade) =>
          el(
            "tr",
            {},
            el("th", { scope: "row" }, names[grade]),
            row.map((eyes, column) => cell(eyes, column === grade)),
          ),
        ),
      ),
    ),
  );
}

const twoPlaces = (value) => value.toFixed(2);
const intervalOf = (ends, written) =>
  ends ? `95% interval ${ends.map(written).join(" to ")}` : "No interval yet";
const figure = (term, value, ...lines) =>
  el(
    "div",
    {},
    el("dt.quiet", {}, term),
    el("dd.figure", {}, value),
    lines.map((line) => el("dd.quiet", {}, line)),
  );

function figuresOf(figures) {
  if (figures.eyes === 0) return el("p", {}, "No eye has been graded this way yet.");
  const { eyes, ungradable, missed } = figures;
  return [
    el(
      "dl.details",
      {},
      figure(
        "The same grade",
        percent(figures.same_grade),
        `of ${count(eyes, "eye")}`,
        intervalOf(figures.same_grade_interval, percent),
      ),
      figure(
        "Quadratic weighted kappa",
        figures.qwk === null ? "Undefined" : twoPlaces(figures.qwk),
        `of ${count(eyes - ungradable, "eye")} that both could grade`,
        intervalOf(figures.qwk_interval, twoPlaces),
      ),
      figure(
        "Missed by the model",
        missed.of > 0 ? percent(missed.share) : "Undefined",
        `${missed.count} of ${count(missed.of, "referable eye")}`,
        intervalOf(missed.interval, percent),
      ),
      figure(
        "Ungradable for either",
        String(ungradable),
        `of ${count(eyes, "eye")}`,
        `The model called ${figures.model_routine_but_ungradable} of them routine`,
      ),
    ),
    crossTable(figures.table),
  ];
}

const cardsOf = ({ blind, ...signed }) => [
  el(
    "section.card.stack",
    { "aria-label": "Blind grades" },
    el("h2", {}, "Blind grades"),
    el(
      "p.quiet",
      {},
      `These graders saw no answer, so quote these figures. They have read ${blind.exams_read.count} of ${count(blind.exams_read.of, "drawn exam")}. `,
      `Third readings: ${blind.third_readings} done, ${blind.waiting_for_third} waiting.`,
    ),
    figuresOf(blind),
  ),
  el(
    "section.card.stack",
    { "aria-label": "Signed grades" },
    el("h2", {}, "Signed grades"),
    el("p.quiet", {}, "These graders saw the model's answer first, which flatters the model."),
    figuresOf(signed),
  ),
];

function create() {
  const cards = el("div.stack");
  return {
    node: el("div.page", {}, cards),
    show: async () => redraw(cards, await get("agreement"), cardsOf),
  };
}

export default { name: "agreement", title: "Agreement", role: "grader", inMenu: true, create };
