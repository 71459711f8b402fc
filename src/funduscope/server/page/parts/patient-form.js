// Registering a patient, and correcting their record.
import { send } from "../shell/api.js";
import { clinic } from "../shell/clinic.js";
import { field, select, textInput } from "../shell/controls.js";
import { formDialog } from "../shell/dialog.js";
import { el } from "../shell/dom.js";
import { capital } from "../shell/words.js";

const SEXES = ["female", "male", "other"].map((value) => ({ value, label: capital(value) }));

/** `changes()` gives only what differs from `patient`, so that another station's correction stays. */
function patientFields(patient) {
  const controls = {
    id: textInput({ required: true }),
    issuer: textInput(),
    name: textInput(),
    birth_date: el("input", { type: "date", max: clinic.status.today }),
    sex: select([{ label: "Not stated" }, ...SEXES]),
    language: select([{ label: "The clinic's own" }, ...clinic.status.languages]),
  };
  for (const [name, control] of Object.entries(controls)) control.value = patient[name] ?? "";
  const before = Object.fromEntries(Object.entries(controls).map(([name, { value }]) => [name, value]));
  const content = [
    el(
      "div.fields",
      {},
      field("Patient id", controls.id),
      field("Issuer of the id, if there are several", controls.issuer),
    ),
    field("Name", controls.name),
    el(
      "div.fields",
      {},
      field("Birth date", controls.birth_date),
      field("Sex", controls.sex),
      field("Language of letters", controls.language),
    ),
  ];
  const changes = () =>
    Object.fromEntries(
      Object.entries(controls)
        .filter(([name, { value }]) => value !== before[name])
        .map(([name, { value }]) => [name, value || null]),
    );
  return { content, controls, changes };
}

/** Resolves to the patient, or to null. */
export function registerPatient(id) {
  const { content, controls, changes } = patientFields({ id });
  controls.name.autofocus = Boolean(id);
  const submit = () => send("POST", "patients", { id, ...changes() }, { repeat: true });
  return formDialog({ title: "Register a patient", content, action: "Register", submit });
}

/** Resolves to the patient as corrected, or to null. */
export function editPatient(patient) {
  const { content, changes } = patientFields(patient);
  const submit = () => send("PATCH", `patients/${patient.number}`, changes(), { repeat: true });
  return formDialog({ title: "Correct the record", content, action: "Save", submit });
}
