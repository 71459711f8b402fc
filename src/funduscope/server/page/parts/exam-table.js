// Columns for tables of exams' lines.
import { mayActAs } from "../shell/clinic.js";
import { el } from "../shell/dom.js";
import { day, decisionTag } from "../shell/words.js";
import { reportLink } from "./assessment.js";

const STATES = { open: "Not finished", closed: "Not signed", signed: "Signed" };

export const stateName = (state) => STATES[state];

export const EXAM_COLUMNS = {
  date: { title: "Date", cell: ({ date }) => day(date) },
  decision: { title: "Decision", cell: ({ decision }) => decisionTag(decision) },
  due: { title: "Due", cell: ({ due }) => day(due) },
  reason: { title: "Grounds", cell: ({ reason }) => reason },
  state: { title: "State", cell: ({ state }) => stateName(state) },
  links: {
    title: "Open",
    cell: ({ id }) =>
      el(
        "span.row.unbroken",
        {},
        reportLink(id, "Report"),
        mayActAs("grader") && el("a", { href: `#review/${id}` }, "Review"),
      ),
  },
};
