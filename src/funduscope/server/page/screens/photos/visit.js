// One patient at the camera, from being found to being finished.
import { bullets, decisionText, reportLink, warningBox } from "../../parts/assessment.js";
import { EYES } from "../../parts/corrections.js";
import { stateName } from "../../parts/exam-table.js";
import { editPatient } from "../../parts/patient-form.js";
import { patientFacts, patientName } from "../../parts/patient.js";
import { send } from "../../shell/api.js";
import { button } from "../../shell/controls.js";
import { el, redraw, setText } from "../../shell/dom.js";
import { showProblem } from "../../shell/messages.js";
import { decisionTag } from "../../shell/words.js";
import { createEyePlace, createPhotoList } from "./eye-place.js";
import { createHistoryForm } from "./history-form.js";
import { followExam } from "./todays-exam.js";
import { createUploads } from "./uploads.js";

function pastOf({ carried, exams }) {
  const line = ({ id, date, decision, reason }) =>
    el(
      "li",
      {},
      el("div.spread", {}, reportLink(id, date), decisionTag(decision)),
      el("p.quiet", {}, reason),
    );
  return [
    carried.length > 0 && el("div.box.warning", {}, el("b", {}, "Carried forward"), bullets(carried)),
    exams.length > 0 ? el("ul.stack", {}, exams.map(line)) : el("p.quiet", {}, "None."),
  ];
}

const standingOf = ({ state, assessment }) =>
  el(
    "p.box",
    { "data-decision": assessment.decision },
    el(
      "b",
      {},
      `${state === "open" ? "So far" : `Finished, ${stateName(state).toLowerCase()}`}: ${decisionText(assessment)}. `,
    ),
    assessment.grounds[0].sentence,
  );

// What can still be put right at the camera. The clinical flags follow at Finish.
const filingWarningsOf = ({ alerts, assessment }) => [
  ...alerts,
  ...assessment.flags.filter(({ clinical }) => !clinical).map(({ sentence }) => sentence),
];

/** `onEnd(exam)` is given the finished exam, or null. `camera` is told of each choice of the next eye. */
export function createVisit(found, { camera, onEnd }) {
  const today = followExam(found, draw);
  const history = createHistoryForm(today);
  const uploads = createUploads(today, ({ retake, photo }) => retake && chooseEye(photo.result.eye));
  const places = Object.fromEntries(
    EYES.map((eye) => [
      eye,
      createEyePlace(today, eye, {
        fields: history.fieldsOf(eye),
        onNext: camera.tell,
        onFiles(files) {
          chooseEye(eye);
          return uploads.add(files, eye);
        },
      }),
    ]),
  );
  const ofNoEye = createPhotoList(today, null, chooseEye);
  const noEyeCard = el(
    "section.card.stack",
    { "aria-label": "Eye not stated" },
    el("h2", {}, "Which eye is this?"),
    ofNoEye.node,
  );
  const [name, facts] = [el("h2", { tabIndex: -1 }), el("span.quiet")];
  const [warnings, past, standing] = [el("div"), el("div.stack"), el("div.scrolls")];
  const notices = el("div.notices.stack.scrolls", {}, uploads.node, noEyeCard, camera.news, warnings);
  const finishButton = button("Finish exam", finish, "primary");
  const reopenButton = button("Reopen exam", reopen);

  const nextEye = () => EYES.find((eye) => places[eye].next.checked) ?? null;

  function chooseEye(eye) {
    if (!eye) return;
    places[eye].next.checked = true;
    camera.tell();
  }

  function draw() {
    const { patient, exam } = today;
    setText(name, patientName(patient));
    setText(facts, patientFacts(patient));
    history.draw();
    for (const eye of EYES) places[eye].draw();
    noEyeCard.hidden = ofNoEye.draw() === 0;
    redraw(warnings, exam && filingWarningsOf(exam), warningBox);
    redraw(
      past,
      { carried: patient.carried, exams: patient.exams.filter(({ id }) => id !== exam?.id) },
      pastOf,
    );
    redraw(standing, exam, standingOf);
    reopenButton.hidden = exam?.state !== "closed";
  }

  /** Resolves when the server has all that is on the screen, and throws if it cannot. */
  async function settle() {
    await history.settle();
    if (uploads.isBusy()) throw new Error("A photo is still on its way. Wait for its answer.");
  }

  async function finish() {
    await settle();
    if (!today.exam) throw new Error("There is no photo and no entry yet, so there is nothing to finish.");
    const { id, revision, state } = today.exam;
    try {
      onEnd(
        state === "open"
          ? await send("POST", `exams/${id}/close`, { revision }, { repeat: true })
          : today.exam,
      );
    } catch (error) {
      await today.refresh();
      throw error;
    }
  }

  async function reopen() {
    today.accept(await send("POST", `exams/${today.exam.id}/reopen`, {}, { repeat: true }));
  }

  async function leave() {
    await settle();
    onEnd(null);
  }

  async function refresh() {
    try {
      await today.refresh({ background: true });
    } catch (error) {
      if (error.status !== 404) throw error;
      onEnd(null);
      showProblem(
        `The record of ${patientName(today.patient)} has been merged or erased. Find the patient again.`,
      );
    }
  }

  const node = el(
    "div.visit",
    {},
    el(
      "div.who.spread",
      {},
      el(
        "div.row",
        {},
        name,
        facts,
        button("Correct", async () => (await editPatient(today.patient)) && today.refresh(), "plain"),
      ),
      button("Another patient", leave),
    ),
    EYES.map((eye) => places[eye].node),
    notices,
    el(
      "div.side.stack",
      {},
      el("fieldset.card.stack", { "aria-label": "History" }, el("h2", {}, "History"), history.ticks),
      el(
        "section.card.stack.scrolls",
        { "aria-label": "Earlier exams" },
        el("h2", {}, "Earlier exams"),
        past,
      ),
      camera.settings,
    ),
    el("div.finish", {}, standing, reopenButton, finishButton),
  );
  draw();

  return {
    node,
    settle,
    refresh,
    nextEye,
    number: found.patient.number,
    patient: () => today.patient,
    holds: (photoId) => Boolean(today.exam?.photos.some(({ id }) => id === photoId)),
    add: (files) => uploads.add(files, nextEye()),
    focus: () => name.focus(),
  };
}
