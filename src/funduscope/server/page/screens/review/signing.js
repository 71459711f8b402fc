// One exam in a grader's hands: the draft, the server's preview of it, and the signature.
import { ask, get, latestOnly, send } from "../../shell/api.js";
import { dropDraft, loadDraft, saveDraft } from "./drafts.js";

const expected = ({ decision, due }) => ({ decision, due });

/**
 * `preview` is the assessment on the screen. While `pending`, the server has not yet answered for the draft.
 * `problem` is why it would not. `onChange` is called when any of them changes.
 */
export function beginSigning(exam, onChange) {
  const state = { exam, draft: loadDraft(exam.id), preview: exam.assessment, pending: null, problem: null };
  const latest = latestOnly();

  async function fetchPreview() {
    const { note, ...grades } = state.draft;
    const asSigned = state.exam.state === "signed" && Object.keys(state.draft).length === 0;
    try {
      const preview = await latest(
        asSigned ? Promise.resolve(state.exam.assessment) : ask(`exams/${exam.id}/preview`, grades),
      );
      if (!preview) return;
      Object.assign(state, { preview, pending: null, problem: null });
    } catch (problem) {
      Object.assign(state, { pending: null, problem });
    }
    onChange();
  }

  function preview() {
    state.pending = fetchPreview();
    onChange();
  }

  function setDraft(draft) {
    state.draft = Object.fromEntries(Object.entries(draft).filter(([, value]) => value));
    saveDraft(exam.id, state.draft);
  }

  function setGrades(change) {
    setDraft({ ...state.draft, ...change });
    preview();
  }

  function setNote(note) {
    const beginsAmendment = state.exam.state === "signed" && !state.draft.note;
    setDraft({ ...state.draft, note });
    if (beginsAmendment) preview();
    else onChange();
  }

  function discard() {
    setDraft({});
    preview();
  }

  /** Takes the exam as it is now. The draft stays. */
  async function reload() {
    state.exam = await get(`exams/${exam.id}`);
    preview();
  }

  /** Signs the decision that was on the screen at the press, or nothing. Resolves to the signed record. */
  async function sign(grader) {
    const onScreen = expected(state.preview);
    while (state.pending) await state.pending;
    if (state.problem) throw state.problem;
    if (JSON.stringify(onScreen) !== JSON.stringify(expected(state.preview))) {
      throw new Error("Not signed: your grades have changed the decision. Look at it, and sign again.");
    }
    const { id, uuid, revision } = state.exam;
    const signing = { ...state.draft, grader, uuid, revision, expect: onScreen };
    const signed = await send(
      "POST",
      `exams/${id}/${state.exam.state === "signed" ? "amend" : "sign"}`,
      signing,
      { repeat: true },
    );
    dropDraft(id);
    return signed;
  }

  state.pending = fetchPreview();
  return Object.assign(state, { setGrades, setNote, discard, reload, sign });
}
