// The list of exams. A place in it is an exam's id, never a count, so others' work cannot make it skip.
import { stateName } from "../../parts/exam-table.js";
import { ownerName } from "../../parts/patient.js";
import { get, latestOnly } from "../../shell/api.js";
import { button, named, select, textInput } from "../../shell/controls.js";
import { el, redrawList, setText } from "../../shell/dom.js";
import { count, decisionTag } from "../../shell/words.js";
import { hasDraft } from "./drafts.js";

const PAGE = 100;
const LONGEST = 1000;
const LISTS = [
  { value: "review", label: "To review" },
  { value: "signed", label: "Signed" },
  { value: "all", label: "All" },
];

/** `onChoose(id)` opens an exam, or none. */
export function createWorklist(onChoose) {
  const latest = latestOnly();
  const which = named(select(LISTS, { onchange: startOver }), "Which exams");
  const search = named(
    textInput({ type: "search", placeholder: "Id or name", oninput: startOver }),
    "Search by id or name",
  );
  const total = el("p.quiet", { role: "status" });
  const list = el("ol.choices");
  const more = button(
    "Show more",
    () => {
      limit += PAGE;
      return load();
    },
    "small",
  );
  let lines = [];
  let limit = PAGE;
  let current = null;
  let searching = false;
  search.addEventListener("keydown", ({ key }) => key === "Enter" && search.blur());

  function row(line) {
    const facts = [
      line.draft && "draft",
      line.disputed && "disputed",
      line.gone ? "off this list" : line.state !== "closed" && stateName(line.state).toLowerCase(),
      line.second_look && "second look",
    ];
    return el(
      "button",
      { type: "button", "aria-current": line.current, onclick: () => onChoose(line.id) },
      el(
        "span.spread",
        {},
        el("b", { title: ownerName(line) }, ownerName(line)),
        el("span.quiet", {}, line.date),
      ),
      el(
        "span.spread",
        {},
        decisionTag(line.decision),
        el("span.quiet", {}, facts.filter(Boolean).join(", ")),
      ),
    );
  }

  function draw() {
    const rows = lines.map((line) => ({ ...line, current: line.id === current, draft: hasDraft(line.id) }));
    redrawList(list, rows, { key: ({ id }) => id, draw: row });
  }

  /** The open exam keeps its place when it leaves the list: after the nearest exam above it that is still there. */
  function keepingCurrent(fresh) {
    const place = lines.findIndex(({ id }) => id === current);
    const ids = fresh.map(({ id }) => id);
    if (place < 0 || ids.includes(current)) return fresh;
    const above = lines.slice(0, place).findLast(({ id }) => ids.includes(id));
    return fresh.toSpliced(ids.indexOf(above?.id) + 1, 0, { ...lines[place], gone: true });
  }

  /** Resolves to false if a later request has overtaken it. */
  async function load(options) {
    const q = search.value.trim();
    const answer = await latest(get("exams", { show: q ? "all" : which.value, q, limit }, options));
    if (!answer) return false;
    lines = searching ? answer.exams : keepingCurrent(answer.exams);
    setText(total, count(answer.total, "exam"));
    more.hidden = answer.exams.length >= Math.min(answer.total, LONGEST);
    draw();
    if (searching) onChoose(lines[0]?.id ?? null);
    searching = false;
    return true;
  }

  function startOver() {
    [limit, searching] = [PAGE, true];
    which.disabled = Boolean(search.value.trim()); // a search looks at all exams
    return load();
  }

  function mark(id) {
    current = id;
    lines = lines.filter((line) => !line.gone || line.id === id);
    draw();
    list.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  const node = el(
    "aside.worklist",
    { "aria-label": "Exams" },
    el("div.list-filters", {}, which, search, total),
    el("div.lines", {}, list, more),
  );
  return {
    node,
    load,
    mark,
    draw,
    first: () => lines.find(({ gone }) => !gone)?.id ?? null,
    has: (wanted) => lines.some(({ id, gone }) => id === wanted && !gone),
    neighbour: (by) => lines[lines.findIndex(({ id }) => id === current) + by]?.id,
  };
}
