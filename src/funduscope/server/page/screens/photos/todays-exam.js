// What the server has confirmed of one patient and their exam of today. Nothing else is ever shown.
import { get, send } from "../../shell/api.js";

export function followExam(patient, exam, onChange) {
  const state = { patient, exam, accept, refresh, ensure };
  let accepted = 0;

  /** Takes the record that a change was answered with, unless a newer one came first. */
  function accept(record) {
    if (record.id === state.exam?.id && record.revision < state.exam.revision) return;
    accepted += 1;
    state.exam = record;
    onChange();
  }

  async function refresh(options) {
    const began = accepted;
    const record = await get(`patients/${patient.number}`, {}, options);
    // An exam that has just been emptied is gone by the second request.
    const today = record.today && (await get(`exams/${record.today}`, {}, options).catch(nullIfGone));
    if (began !== accepted) return;
    accepted += 1;
    Object.assign(state, { patient: record, exam: today });
    onChange();
  }

  /** The id of today's exam, which is begun if there is none. */
  async function ensure() {
    if (!state.exam) accept(await send("POST", `patients/${patient.number}/exam`, undefined, { repeat: true }));
    return state.exam.id;
  }

  return state;
}

function nullIfGone(error) {
  if (error.status !== 404) throw error;
  return null;
}
