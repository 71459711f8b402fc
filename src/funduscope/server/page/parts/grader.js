// What Review and Blind grading share about the person who grades.
import { clinic } from "../shell/clinic.js";
import { field, textInput } from "../shell/controls.js";
import { el } from "../shell/dom.js";

const STORED_NAME = "grader";
const GLANCE = 1500;

/** Where there are accounts, the field is hidden, and the account signs. `name()` throws if one is needed. */
export function createGraderField() {
  const input = textInput({ value: sessionStorage.getItem(STORED_NAME) ?? "" });
  input.oninput = () => sessionStorage.setItem(STORED_NAME, input.value);
  const node = Object.assign(field("Your name", input), { hidden: Boolean(clinic.user.account) });
  const isKnown = () => Boolean(clinic.user.account ?? input.value.trim());
  function name() {
    if (isKnown()) return clinic.user.account ?? input.value.trim();
    input.focus();
    throw new Error("Type your name first.");
  }
  return { node, isKnown, name };
}

/** Keeps a second press, meant for the last exam, from counting for the one that has just taken its place. */
export function createGlance() {
  let ends = 0;
  return {
    begin: () => (ends = Infinity),
    photosLoaded: () => (ends = Math.min(ends, performance.now() + GLANCE)),
    end: () => (ends = 0),
    isOver: () => performance.now() >= ends,
  };
}

/** `keys` maps keys, with spaces between them, to what they do. */
export const keyHelp = (keys) =>
  el(
    "details.keys.quiet",
    {},
    el("summary", {}, "Keys"),
    el(
      "dl",
      {},
      Object.entries(keys).map(([names, does]) => [
        el(
          "dt",
          {},
          names.split(" ").map((name) => [el("kbd", {}, name), " "]),
        ),
        el("dd", {}, does),
      ]),
    ),
  );

export const GRADING_KEYS = {
  "← →": "Previous, next photo",
  "0 1 2 3 4 u": "Grade the eye shown",
  e: "Step through its edema risk",
  r: "Red-free view",
  "+ -": "Zoom",
  "Shift ← ↑ ↓ →": "Move the photo",
  Esc: "Leave a field",
};
