// A grader's buttons for one eye, and the keys that press them.
import { clinic } from "../shell/clinic.js";
import { named, tick } from "../shell/controls.js";
import { el, setText } from "../shell/dom.js";
import { capital, eyeName, labelOf } from "../shell/words.js";

export const UNGRADABLE = "ungradable";

/** The name under which the server takes this eye's grades. */
export const keyOf = (eye) => eye ?? "unknown";

export const scales = () => ({
  grade: [...clinic.status.grades, { value: UNGRADABLE, label: "Ungradable" }],
  edema: clinic.status.edema,
});

export function gradeName(grade) {
  const label = labelOf(scales().grade, grade);
  return grade === UNGRADABLE ? label : `Grade ${grade} (${label.toLowerCase()})`;
}

/** The model's answer for one photo, in two or three words. */
export const briefAnswer = ({ status, grade }) => (status === "graded" ? gradeName(grade) : capital(status));

/** `onChange(change)` is given such as `{ grade: 2 }`. The buttons change only by `show`. */
export function createEyeGrades(eye, onChange) {
  // An edema risk that was entered before must not go with an eye that could not be graded.
  const set = (change) => onChange(change.grade === UNGRADABLE ? { ...change, edema: undefined } : change);
  const rows = Object.entries({ grade: "Grade", edema: "Edema" }).map(([key, title]) => {
    const choices = scales()[key];
    const buttons = choices.map(({ value, label }) =>
      named(
        el(
          "button",
          { type: "button", title: label, onclick: () => set({ [key]: value }) },
          value === UNGRADABLE ? "U" : String(value),
        ),
        `${title}: ${label}`,
      ),
    );
    const chosen = el("span.chosen");
    return {
      key,
      choices,
      buttons,
      chosen,
      node: el("div.scale", {}, el("span.quiet", {}, title), el("span.segments", {}, buttons), chosen),
    };
  });
  const laser = el("input", { type: "checkbox", onchange: () => onChange({ laser_scars: laser.checked }) });
  const aside = el("p.quiet");
  const node = el(
    "div.eye-grades",
    { role: "group", "aria-label": eyeName(eye) },
    el("div.spread", {}, el("h3", {}, eyeName(eye)), tick("Laser scars", laser)),
    rows.map((row) => row.node),
    aside,
  );
  let values = {};

  /** `own` is what this grader has set, and `standing` what holds where they have not. */
  function show({ own = {}, standing = {}, current, remark }) {
    values = { ...standing, ...own };
    for (const { key, choices, buttons, chosen } of rows) {
      buttons.forEach((button, place) => {
        button.setAttribute("aria-pressed", choices[place].value === values[key]);
        button.classList.toggle("own", choices[place].value === own[key]);
      });
      setText(chosen, values[key] == null ? "" : labelOf(choices, values[key]));
    }
    laser.checked = Boolean(values.laser_scars);
    if (current && node.getAttribute("aria-current") === "false") node.scrollIntoView({ block: "nearest" });
    node.setAttribute("aria-current", current);
    setText(aside, remark);
  }

  function stepEdema() {
    const { edema } = scales();
    onChange({
      edema: edema[(edema.findIndex(({ value }) => value === values.edema) + 1) % edema.length].value,
    });
  }

  return { node, show, stepEdema, setGrade: (grade) => set({ grade }) };
}

/** `shownEye()` gives the buttons of the eye on the stage, if there is one. */
export function gradeKeys(shownEye) {
  const grades = scales().grade.map(({ value }) => [
    value === UNGRADABLE ? "u" : value,
    () => shownEye()?.setGrade(value),
  ]);
  return { ...Object.fromEntries(grades), e: () => shownEye()?.stepEdema() };
}
