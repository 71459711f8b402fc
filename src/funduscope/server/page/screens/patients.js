// A patient's record across the years, and its corrections.
import { bullets } from "../parts/assessment.js";
import { EXAM_COLUMNS } from "../parts/exam-table.js";
import { createFollowUp } from "../parts/follow-up.js";
import { createFinder, createPatientPicker } from "../parts/patient-finder.js";
import { editPatient } from "../parts/patient-form.js";
import { patientName } from "../parts/patient.js";
import { get, latestOnly, send } from "../shell/api.js";
import { clinic, mayActAs } from "../shell/clinic.js";
import { button, field, textInput, tick } from "../shell/controls.js";
import { formDialog } from "../shell/dialog.js";
import { el, redraw } from "../shell/dom.js";
import { showNews, showProblem } from "../shell/messages.js";
import { setArgument } from "../shell/router.js";
import { table } from "../shell/table.js";
import { capital, count, labelOf } from "../shell/words.js";

/** Resolves to the patient whose record stays, or to null. */
function askToMerge(patient) {
  const picker = createPatientPicker({ label: "The record that stays", mayRegister: false });
  const sure = el("input", { type: "checkbox" });
  return formDialog({
    title: `Merge ${patientName(patient)}`,
    content: [
      el(
        "p",
        {},
        "Where one person has two records, this one's exams move to the other. That cannot be undone.",
      ),
      picker.node,
      tick("They are one person, even if name, birth date or sex differ", sure),
    ],
    action: "Merge",
    kind: "danger",
    async submit() {
      const into = picker.chosen();
      if (!into) throw new Error("Find the other record first.");
      await send("POST", `patients/${patient.number}/merge`, { into: into.number, confirm: sure.checked });
      return into;
    },
  });
}

function askToErase(patient) {
  const id = textInput({ required: true });
  return formDialog({
    title: `Erase ${patientName(patient)}?`,
    content: [
      el(
        "p",
        {},
        `This removes the record for good, with ${count(patient.exams.length, "exam")} and all photos and reports.`,
      ),
      el("p.quiet", {}, "Backups, exports and the camera's folder stay as they are."),
      field("Type the patient's id to confirm", id),
    ],
    action: "Erase for good",
    kind: "danger",
    async submit() {
      if (id.value.trim() !== patient.id) throw new Error("That is not this patient's id.");
      await send("DELETE", `patients/${patient.number}`);
      return true;
    },
  });
}

function detailsOf({ birth_date, sex, language }) {
  const details = {
    "Birth date": birth_date,
    Sex: sex && capital(sex),
    "Language of letters": language ? labelOf(clinic.status.languages, language) : "The clinic's own",
  };
  return el(
    "dl.details",
    {},
    Object.entries(details).map(([term, value]) =>
      el("div", {}, el("dt.quiet", {}, term), el("dd", {}, value ?? "Not stated")),
    ),
  );
}

function create() {
  let number = null;
  const latest = latestOnly();
  const finder = createFinder({ onChoose: (patient) => open(patient.number) });
  const head = el("div.stack");
  const exams = table({
    label: "Exams",
    key: ({ id }) => id,
    empty: "No exam yet.",
    columns: Object.values(EXAM_COLUMNS),
  });
  const followUp = createFollowUp();
  const record = el(
    "section.card.stack",
    { "aria-label": "Record", hidden: true },
    head,
    exams.node,
    followUp.node,
  );

  async function edit(patient) {
    if (!(await editPatient(patient))) return;
    await refresh();
    showNews("The record is corrected.");
  }

  async function merge(patient) {
    const into = await askToMerge(patient);
    if (!into) return;
    await open(into.number);
    showNews(`${patientName(patient)} is merged into ${patientName(into)}.`);
  }

  async function erase(patient) {
    if (!(await askToErase(patient))) return;
    await open(null);
    showNews(`${patientName(patient)} is erased.`);
  }

  const headOf = (patient) => [
    el(
      "div.spread",
      {},
      el("h2", {}, patientName(patient)),
      el(
        "div.buttons",
        {},
        el("a.button", { href: `#photos/${patient.number}` }, "Take photos"),
        button("Correct", () => edit(patient)),
        mayActAs("grader") && button("Merge", () => merge(patient)),
        mayActAs("administrator") && button("Erase", () => erase(patient)),
      ),
    ),
    detailsOf(patient),
    patient.carried.length > 0 &&
      el("div.box.warning", {}, el("b", {}, "Carried forward"), bullets(patient.carried)),
  ];

  async function refresh(options) {
    try {
      const patient = await latest(number ? get(`patients/${number}`, {}, options) : Promise.resolve(null));
      if (patient === undefined) return;
      redraw(head, patient, headOf);
      exams.show(patient?.exams ?? []);
      record.hidden = !patient;
      await followUp.show(patient, options);
    } catch (error) {
      if (error.status !== 404) throw error;
      await open(null);
      showProblem("That record has been merged or erased.");
    }
  }

  function open(wanted) {
    if (wanted !== number) record.hidden = true;
    number = wanted;
    setArgument("patients", number);
    return refresh();
  }

  return {
    node: el("div.page", {}, el("section.card", {}, finder.node), record),
    show(wanted) {
      if (!wanted) finder.focus();
      return open(wanted ?? number);
    },
    refresh: () => (document.querySelector("dialog") ? Promise.resolve() : refresh({ background: true })),
  };
}

export default { name: "patients", title: "Patients", role: "operator", create };
