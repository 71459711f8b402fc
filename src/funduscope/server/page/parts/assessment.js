// An exam's decision and all that goes with it, in the server's words.
import { address } from "../shell/api.js";
import { newTabLink } from "../shell/controls.js";
import { el } from "../shell/dom.js";
import { decisionName } from "../shell/words.js";

const FORMATS = { html: "Report", pdf: "PDF", fhir: "FHIR", dicom: "DICOM" };

export const decisionText = ({ decision, due }) => decisionName(decision) + (due ? `, due ${due}` : "");

export const bullets = (sentences) =>
  el(
    "ul.bullets",
    {},
    sentences.map((sentence) => el("li", {}, sentence)),
  );

export const decisionBox = (assessment) =>
  el(
    "div.box",
    { "data-decision": assessment.decision },
    el("strong", {}, decisionText(assessment)),
    bullets(assessment.grounds.map(({ sentence }) => sentence)),
  );

export const warningBox = (sentences) =>
  sentences.length > 0 && el("div.box.warning", {}, bullets(sentences));

/** Flags, other findings and alerts, such as a camera that has not been validated. */
export const warningsOf = (exam, assessment = exam.assessment) => [
  ...exam.alerts,
  ...assessment.flags.map(({ sentence }) => sentence),
];

export const reportLink = (examId, text, query = {}) =>
  newTabLink(text, address(`exams/${examId}/report`, query));

export const reportLinks = (examId, formats = Object.keys(FORMATS)) =>
  el(
    "p.row",
    {},
    formats.map((format) => reportLink(examId, FORMATS[format], { format })),
  );
