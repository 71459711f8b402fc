import { el, redrawList } from "./dom.js";

/**
 * A table whose rows change one by one. Call `show(rows)` as often as you like.
 * `columns` is a list of `{ title, cell(row), numeric }`, `key(row)` tells rows apart, and `empty` is said for none.
 */
export function table({ label, columns, key, empty = "None." }) {
  const align = ({ numeric }) => (numeric ? "numeric" : null);
  const head = el(
    "tr",
    {},
    columns.map((column) => el("th", { scope: "col", className: align(column) }, column.title)),
  );
  const body = el("tbody");
  const grid = el("table", { "aria-label": label, hidden: true }, el("thead", {}, head), body);
  const nothing = el("p.quiet", { hidden: true }, empty);
  const draw = (row) => columns.map((column) => el("td", { className: align(column) }, column.cell(row)));
  return {
    node: el("div.table", {}, grid, nothing),
    show(rows) {
      redrawList(body, rows, { key, draw, tag: "tr" });
      grid.hidden = rows.length === 0;
      nothing.hidden = rows.length > 0;
    },
  };
}
