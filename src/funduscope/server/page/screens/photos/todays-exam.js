// What the server has confirmed of one patient and their exam of today. Nothing else is ever shown.
import { get, send } from "../../shell/api.js";

/** Resolves to `{ patient, exam }`, with no exam if today's has not begun. */
export async function readToday(number, options) {
  const patient = await get(`patients/${number}`, {}, options);
  // An exam that has just been emptied is gone by the second request.
  return {
    patient,
    exam: patient.today && (await get(`exams/${patient.today}`, {}, options).catch(nullIfGone)),
  };
}

export function followExam({ patient, exam }, onChange) {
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
    const found = await readToday(patient.number, options);
    if (began !== accepted) return refresh(options); // overtaken, so it may be older than the screen
    accepted += 1;
    Object.assign(state, found);
    return onChange();
  }

  /** The id of today's exam, which is begun if there is none. */
  async function ensure() {
    if (!state.exam)
      accept(await send("POST", `patients/${patient.number}/exam`, undefined, { repeat: true }));
    return state.exam.id;
  }

  return state;
}

function nullIfGone(error) {
  if (error.status !== 404) throw error;
  return null;
}
