// The photos that have no patient, however they came in.
import { briefly, movePhoto, takeOutPhoto } from "../../parts/corrections.js";
import { EXAM_COLUMNS } from "../../parts/exam-table.js";
import { gradeName } from "../../parts/eye-grades.js";
import { get } from "../../shell/api.js";
import { button, named } from "../../shell/controls.js";
import { el, setText } from "../../shell/dom.js";
import { table } from "../../shell/table.js";
import { count } from "../../shell/words.js";

const SHOWN_UNASSIGNED = 200;

export function createUnassigned() {
  const heading = el("h2", {}, "Not assigned");
  const correction = (text, correct, { id, file }) =>
    named(
      button(
        text,
        async () => {
          const { photos } = await get(`exams/${id}`);
          if (await correct(briefly(photos[0]))) await refresh();
        },
        "small",
      ),
      `${text}: ${file}`,
    );
  const lines = table({
    label: "Not assigned",
    key: ({ id }) => id,
    empty: "Every photo has a patient.",
    columns: [
      { title: "File", cell: ({ file }) => el("bdi", {}, file) },
      EXAM_COLUMNS.date,
      { title: "Grade", cell: ({ grade }) => (grade === null ? "Not graded" : gradeName(grade)) },
      { title: "Why", cell: ({ unassigned }) => unassigned },
      {
        title: "Correct",
        cell: (line) =>
          el(
            "span.buttons.unbroken",
            {},
            correction("File it", movePhoto, line),
            correction("Take out", takeOutPhoto, line),
          ),
      },
    ],
  });

  async function refresh() {
    const { total, exams } = await get(
      "exams",
      { show: "unassigned", limit: SHOWN_UNASSIGNED },
      { background: true },
    );
    setText(heading, total > 0 ? `Not assigned: ${count(total, "photo")}` : "Not assigned");
    lines.show(exams);
  }

  return { node: el("section.card.stack", {}, heading, lines.node), refresh };
}
