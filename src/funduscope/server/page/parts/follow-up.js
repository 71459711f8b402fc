// Recording a referral's steps, marking a patient, and both on the patient's record.
import { get, latestOnly, send } from "../shell/api.js";
import { button, field, named, select, textInput } from "../shell/controls.js";
import { confirm, formDialog } from "../shell/dialog.js";
import { el, redraw } from "../shell/dom.js";
import { showNews } from "../shell/messages.js";
import { table } from "../shell/table.js";
import { day, localTime } from "../shell/words.js";
import { decisionText } from "./assessment.js";
import { EXAM_COLUMNS } from "./exam-table.js";
import { patientName } from "./patient.js";

const CHOOSE = { value: null, label: "Choose…" };

function stepLine(step, strikeOut) {
  const said = [
    step.sentence,
    step.recall && ` Screen again on ${step.recall}.`,
    step.note && [" ", el("bdi", {}, step.note)],
  ];
  return el(
    "li.spread",
    {},
    el(
      "span",
      {},
      el(step.struck_out_by ? "s" : "span", {}, said),
      el(
        "span.quiet",
        {},
        el("bdi", {}, step.who),
        `, ${localTime(step.time)}`,
        step.struck_out_by && ["; struck out by ", el("bdi", {}, step.struck_out_by)],
      ),
    ),
    !step.struck_out_by &&
      named(
        button("Strike out", () => strikeOut(step), "small"),
        `Strike out: ${step.sentence}`,
      ),
  );
}

/** Shows a referral's steps, and takes another. Resolves when it is closed. */
export async function followReferral(examId, name) {
  const path = `exams/${examId}/referral`;
  const [words, referral] = await Promise.all([get("follow-up"), get(path)]);
  const steps = el("ul.steps", { "aria-label": "Steps" });
  async function strikeOut({ id, sentence }) {
    if (
      !(await confirm(
        "Strike out this step?",
        `${sentence} It stays in view, and counts no more.`,
        "Strike out",
        "danger",
      ))
    )
      return;
    showSteps(await send("DELETE", `${path}/${id}`, undefined, { repeat: true }));
  }
  const showSteps = (now) => redraw(steps, now.steps, (all) => all.map((one) => stepLine(one, strikeOut)));
  showSteps(referral);

  const step = select([CHOOSE, ...words.steps], { required: true, autofocus: true });
  const date = el("input", { type: "date", required: true, min: referral.date, value: words.today });
  const outcome = select([CHOOSE, ...words.outcomes]);
  const recall = el("input", { type: "date" });
  const note = textInput({ maxLength: 2000 });
  const ending = el(
    "div.stack",
    { hidden: true },
    field("Outcome", outcome),
    field("Screen again on (empty for the usual interval)", recall),
  );
  let dateWasTyped = false;
  date.oninput = () => (dateWasTyped = true);
  step.onchange = () => {
    outcome.required = step.value === "outcome";
    ending.hidden = !outcome.required;
    if (!dateWasTyped) date.value = step.value === "booked" ? "" : words.today;
  };

  const recorded = await formDialog({
    title: `Referral of ${name}`,
    content: [
      el(
        "p",
        {},
        `Exam of ${referral.date}: ${decisionText(referral)}.`,
        referral.state !== "signed" && " It is not signed.",
      ),
      steps,
      el("div.fields", {}, field("Step", step), field("Day (of the appointment, if any)", date)),
      ending,
      field("Note", note),
    ],
    action: "Record",
    submit() {
      const ended = ending.hidden ? {} : { outcome: outcome.value, recall: recall.value || null };
      return send(
        "POST",
        path,
        { step: step.value, date: date.value, note: note.value, ...ended },
        { repeat: true },
      );
    },
  });
  if (recorded) showNews(`${name}: ${recorded.progress}`);
}

export async function markPatient(number, name) {
  const [words, now] = await Promise.all([get("follow-up"), get(`patients/${number}/follow-up`)]);
  const mark = select([{ value: null, label: "No mark" }, ...words.marks], { value: now.mark ?? "" });
  const marked = await formDialog({
    title: `Mark ${name}`,
    content: [
      field("The patient is", mark),
      el(
        "p.quiet",
        {},
        "A marked patient is not listed as due again, until they come for screening. Hospital care must be marked anew each year.",
      ),
      now.referrals.some(({ has_outcome }) => !has_outcome) &&
        el(
          "p.box.warning",
          {},
          "This patient has an open referral. Unless they have died, it stays on the lists until it has an outcome.",
        ),
    ],
    action: "Save",
    submit: () => send("PUT", `patients/${number}/mark`, { mark: mark.value || null }, { repeat: true }),
  });
  if (marked) showNews(`${name}: ${marked.marked ?? "no mark."}`);
}

/** For a patient's record. Call `show(patient)` whenever that is drawn. */
export function createFollowUp() {
  let patient = null;
  const latest = latestOnly();
  const thenShow = (ask) => async () => {
    await ask();
    await show(patient);
  };
  const summary = el("p");
  const referrals = table({
    label: "Referrals",
    key: ({ exam }) => exam,
    empty: "No referral.",
    columns: [
      { ...EXAM_COLUMNS.date, title: "Referred on" },
      EXAM_COLUMNS.decision,
      EXAM_COLUMNS.due,
      { title: "Progress", cell: ({ progress }) => progress },
      {
        title: "Record",
        cell: ({ exam, date }) =>
          named(
            button(
              "Steps",
              thenShow(() => followReferral(exam, patientName(patient))),
              "small",
            ),
            `Steps: referral of ${date}`,
          ),
      },
    ],
  });
  const mark = button(
    "Mark",
    thenShow(() => markPatient(patient.number, patientName(patient))),
  );
  const node = el(
    "div.stack",
    { hidden: true },
    el("div.spread", {}, el("h2", {}, "Follow-up"), mark),
    summary,
    referrals.node,
  );

  async function show(wanted, options) {
    if (wanted?.number !== patient?.number) node.hidden = true;
    patient = wanted;
    const followUp = await latest(
      patient ? get(`patients/${patient.number}/follow-up`, {}, options) : Promise.resolve(null),
    );
    if (!followUp) return;
    redraw(summary, followUp, ({ marked, next_screening }) =>
      marked ? el("b", {}, marked) : next_screening && ["Due for screening on ", day(next_screening), "."],
    );
    referrals.show(followUp.referrals);
    node.hidden = false;
  }

  return { node, show };
}
