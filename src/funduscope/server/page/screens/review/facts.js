// What Review shows of an exam besides its grades.
import { reportLink } from "../../parts/assessment.js";
import { EYES } from "../../parts/corrections.js";
import { stateName } from "../../parts/exam-table.js";
import { UNGRADABLE, briefAnswer, gradeName } from "../../parts/eye-grades.js";
import { AVAILABILITY, HISTORY_TICKS, acuityText } from "../../parts/history.js";
import { ownerName, patientName, recordLink } from "../../parts/patient.js";
import { address } from "../../shell/api.js";
import { el } from "../../shell/dom.js";
import { capital, day, decisionName, eyeName, labelOf, localTime } from "../../shell/words.js";

export const examName = ({ patient, assessment }) => (patient ? patientName(patient) : ownerName(assessment));

export const headOf = (exam) => [
  el("h2", {}, recordLink(exam.patient?.number, examName(exam))),
  el(
    "p.quiet",
    {},
    `Exam of ${exam.assessment.date} · ${stateName(exam.state).toLowerCase()}`,
    exam.patient?.birth_date && [" · born ", day(exam.patient.birth_date)],
    exam.patient?.sex && ` · ${exam.patient.sex}`,
  ),
];

export function historyOf(history) {
  const ofEye = (eye) => [
    acuityText(history[eye]) && `${eye} acuity ${acuityText(history[eye])}`,
    history[eye].unavailable && `${eye} eye ${labelOf(AVAILABILITY, history[eye].unavailable).toLowerCase()}`,
  ];
  const ticked = Object.entries(HISTORY_TICKS).map(([key, label]) => history[key] && label.toLowerCase());
  const entries = [...EYES.flatMap(ofEye), ...ticked].filter(Boolean);
  return [el("b", {}, "History: "), entries.join(", ") || "nothing recorded"];
}

/** An eye's grades as its buttons take them. */
export function gradesOf({ status, grade, edema, laser_scars }) {
  return { grade: status === "ungradable" ? UNGRADABLE : grade, edema, laser_scars };
}

export function lastTimeOf(previous, eye) {
  const assessed = previous?.assessment.eyes.find((one) => one.eye === eye);
  if (!assessed) return "";
  const { grade, edema } = gradesOf(assessed);
  const grades =
    grade === null ? "Not graded" : `${gradeName(grade)}${edema === null ? "" : `, edema ${edema}`}`;
  return `${previous.assessment.date}, ${stateName(previous.state).toLowerCase()}: ${grades}`;
}

export const versionsOf = ({ id, signatures }) =>
  signatures.map(({ version, grader, time, note, assessment }) =>
    el(
      "li",
      {},
      reportLink(id, `Version ${version}`, { version }),
      `: ${decisionName(assessment.decision)}, signed by `,
      el("bdi", {}, grader),
      ", ",
      el("time", {}, localTime(time)),
      ". ",
      el("bdi", {}, note),
    ),
  );

export function blindReadingsOf(readings) {
  const ofEye = (reading, eye) =>
    reading[eye].grade !== null &&
    `${eye} ${gradeName(reading[eye].grade).toLowerCase()}${reading[eye].edema === null ? "" : `, edema ${reading[eye].edema}`}`;
  return readings.map(({ grader, third, reading }) =>
    el(
      "li",
      {},
      third ? "Third reading by " : "Blind reading by ",
      el("bdi", {}, grader),
      `: ${EYES.map((eye) => ofEye(reading, eye))
        .filter(Boolean)
        .join("; ")}.`,
    ),
  );
}

/** The exam's photos as the viewer takes them, the right eye's first. `dated` marks those of another exam. */
export const photosOf = ({ assessment }, dated = false) =>
  assessment.eyes.flatMap(({ eye, photos }) =>
    photos.map((photo, place) => ({
      id: photo.id,
      eye,
      title: dated
        ? `${capital(eye ?? "eye not stated")}, ${assessment.date}`
        : eyeName(eye) + (photos.length > 1 ? ` ${place + 1}` : ""),
      caption: [photo.path, `Model: ${briefAnswer(photo).toLowerCase()}`],
      source: photo.status === "unreadable" ? null : address(`photos/${photo.id}/picture`),
    })),
  );

/** The photo that the exam's decision rests on. */
export function decidingPhoto({ assessment: { grounds, eyes } }) {
  const shown = eyes.filter(({ shown_photo }) => shown_photo);
  const strongest = grounds.find((ground) => ground.eye && shown.some(({ eye }) => eye === ground.eye));
  const unstated = shown.find(({ eye, decision }) => !eye && decision === grounds[0].decision);
  return (unstated ?? shown.find(({ eye }) => eye === strongest?.eye) ?? shown[0])?.shown_photo;
}
