// The exam that was finished last, with its decision and a way back.
import { decisionBox, reportLinks, warningBox, warningsOf } from "../../parts/assessment.js";
import { ownerName } from "../../parts/patient.js";
import { get, send } from "../../shell/api.js";
import { button } from "../../shell/controls.js";
import { el, redraw } from "../../shell/dom.js";

/** `onUndo(number)` puts the patient back on the screen. */
export function createFinished({ onUndo }) {
  const node = el("div", { role: "status" });
  let shown = null;

  async function undo({ id, patient }) {
    await send("POST", `exams/${id}/reopen`, {}, { repeat: true });
    await onUndo(patient.number);
  }

  const card = (exam) =>
    el(
      "section.card.stack",
      { "aria-label": "Finished" },
      el(
        "div.spread",
        {},
        el("h2", {}, `Finished: ${ownerName(exam.assessment)}`),
        exam.state === "closed" && button("Undo", () => undo(exam)),
      ),
      decisionBox(exam.assessment),
      warningBox(warningsOf(exam)),
      exam.to_review && el("p.quiet", {}, "A grader will look at this exam, and may change the decision."),
      reportLinks(exam.id, ["html", "pdf"]),
    );

  function show(exam) {
    shown = exam;
    redraw(node, exam, card);
  }

  /** A late photo, a grader or another station can still change it. */
  async function refresh() {
    const before = shown;
    if (!before) return;
    try {
      const exam = await get(`exams/${before.id}`, {}, { background: true });
      if (shown === before) show(exam.state === "open" ? null : exam);
    } catch (error) {
      if (!error.status) throw error;
      if (shown === before) show(null);
    }
  }

  return { node, show, refresh };
}
