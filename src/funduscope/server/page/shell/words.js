// Setting the server's values as text. Nothing clinical is worded here.
import { clinic } from "./clinic.js";
import { el } from "./dom.js";

export const capital = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const eyeName = (eye) => (eye ? `${capital(eye)} eye` : "Eye not stated");

/** A moment that the server gave, by this computer's clock. */
export const localTime = (moment) =>
  new Date(moment).toLocaleString("sv", { dateStyle: "short", timeStyle: "short" });

export const decisionName = (decision) => labelOf(clinic.status.decisions, decision);
export const decisionTag = (decision) =>
  el("span.tag", { "data-decision": decision }, decisionName(decision));

/** The label of `value` among one of the server's lists of choices. */
export const labelOf = (choices, value) =>
  choices.find((choice) => choice.value === value)?.label ?? String(value);

export const day = (date) => date && el("time", {}, date);
