// Buttons, fields and menus.
import { el } from "./dom.js";
import { clearMessages, showProblem } from "./messages.js";

/** Wraps what a person asks for: it runs once at a time, clears the last message, and shows its own error. */
export function action(run) {
  let running = false;
  return async (...values) => {
    if (running) return;
    running = true;
    clearMessages();
    try {
      await run(...values);
    } catch (error) {
      showProblem(error);
    } finally {
      running = false;
    }
  };
}

/** `kind` is "primary", "danger", "plain" or "small". */
export function button(text, run, kind = "") {
  const node = el("button", { type: "button", className: kind }, text);
  node.onclick = action(async () => {
    node.setAttribute("aria-busy", "true"); // not `disabled`, which would drop the keyboard's focus
    try {
      await run();
    } finally {
      node.removeAttribute("aria-busy");
    }
  });
  return node;
}

/** Gives a control a name for screen readers that says more than its text, where many have the same text. */
export function named(node, name) {
  node.setAttribute("aria-label", name);
  return node;
}

let fields = 0;

export function field(label, control) {
  control.id ||= `field-${(fields += 1)}`;
  return el("div.field", {}, el("label", { htmlFor: control.id }, label), control);
}

export const tick = (label, box) => el("label.tick", {}, box, label);

export const textInput = (properties = {}) =>
  el("input", { maxLength: 200, autocomplete: "off", ...properties });

/** `choices` is a list of `{ value, label }`. A value of null is the empty text. */
export function select(choices, properties = {}) {
  const node = el(
    "select",
    {},
    choices.map(({ value, label }) => el("option", { value: value ?? "" }, label)),
  );
  return Object.assign(node, properties);
}

export const newTabLink = (text, href) => el("a", { href, target: "_blank" }, text);

export function menu(title, ...items) {
  const node = el("details.menu", {}, el("summary", {}, title), el("div", {}, items));
  addEventListener("click", ({ target }) => {
    if (target.closest("summary")?.parentNode !== node) node.open = false;
  });
  node.onkeydown = ({ key }) => {
    if (key !== "Escape") return;
    node.open = false;
    node.firstChild.focus();
  };
  return node;
}
