// Finding a patient by a part of their id or name, or registering a new one.
import { get, latestOnly } from "../shell/api.js";
import { action, button, field, textInput } from "../shell/controls.js";
import { el, redrawList, setText } from "../shell/dom.js";
import { count } from "../shell/words.js";
import { registerPatient } from "./patient-form.js";
import { patientFacts, patientName } from "./patient.js";

/** Calls `onChoose(patient)`. Enter takes the one patient who has exactly this id, as after a barcode. */
export function createFinder({ onChoose, mayRegister = true }) {
  const input = textInput({ type: "search", oninput: search });
  const results = el("ul.choices");
  const summary = el("p.quiet", { role: "status" });
  const latest = latestOnly();
  const typed = () => input.value.trim();

  function choose(patient) {
    input.value = "";
    search();
    return onChoose(patient);
  }

  function line(patient) {
    const facts = [patientFacts(patient), patient.last_exam && `last exam ${patient.last_exam}`].filter(
      Boolean,
    );
    return button([el("b", {}, patientName(patient)), el("span.quiet", {}, facts.join(" · "))], () =>
      choose(patient),
    );
  }

  /** Resolves to undefined if more has been typed since. */
  async function search() {
    const answer = await latest(
      typed() ? get("patients", { q: typed() }) : Promise.resolve({ patients: [] }),
    );
    if (!answer) return undefined;
    redrawList(results, answer.patients, { key: ({ number }) => number, draw: line });
    setText(summary, typed() && `${count(answer.patients.length, "patient")} found.`);
    return answer.patients;
  }

  async function register() {
    const patient = await registerPatient(typed());
    if (patient) await choose(patient);
  }

  const takeTyped = action(async () => {
    const found = await search();
    if (!found || !typed()) return;
    const exact = found.filter(({ id }) => id.toLowerCase() === typed().toLowerCase());
    if (exact.length === 1) await choose(exact[0]);
    else if (found.length === 0 && mayRegister) await register();
  });
  input.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    takeTyped();
  };

  const fields = el(
    "div.finder",
    {},
    field("Patient id or name", input),
    mayRegister && button("New patient", register),
  );
  return { node: el("div.stack", {}, fields, summary, results), focus: () => input.focus() };
}

/** A finder for a dialog, which shows whom it has found. `chosen()` is that patient. */
export function createPatientPicker({ label, patient = null, mayRegister }) {
  const name = el("strong");
  const facts = el("span.quiet");
  function pick(found) {
    patient = found;
    setText(name, patient ? patientName(patient) : "Nobody yet");
    setText(facts, patient && patientFacts(patient));
  }
  pick(patient);
  const finder = createFinder({ onChoose: pick, mayRegister });
  finder.node.addEventListener("input", () => pick(null)); // whoever searches again means somebody else
  return {
    node: el("div.stack", {}, finder.node, el("p.box", { role: "status" }, label, name, facts)),
    chosen: () => patient,
  };
}
