// Questions that must be answered before anything else is done.
import { el } from "./dom.js";

function open(title, body, onClose) {
  const dialog = el("dialog", { "aria-label": title }, el("h2", {}, title), body);
  dialog.onclose = () => {
    dialog.remove();
    onClose();
  };
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Resolves to the `value` of the chosen `{ label, value, kind }`, or to null. The focus starts on `cancel`. */
export function choose(title, content, choices, cancel = "Cancel") {
  return new Promise((resolve) => {
    const answer = ({ label, value, kind }) => {
      const onclick = () => {
        resolve(value);
        dialog.close();
      };
      return el("button", { type: "button", className: kind, autofocus: value === null, onclick }, label);
    };
    const buttons = el(
      choices.length > 1 ? "div.buttons.several" : "div.buttons",
      {},
      [{ label: cancel, value: null }, ...choices].map(answer),
    );
    const dialog = open(title, el("div.stack", {}, el("div", {}, content), buttons), () => resolve(null));
  });
}

export const confirm = (title, content, label, kind = "primary") =>
  choose(title, content, [{ label, value: true, kind }]);

/**
 * A form that stays open, with all that was typed and the error, until `submit` succeeds.
 * Resolves to what `submit` gave, or to null if it was cancelled.
 */
export function formDialog({ title, content, action, submit, kind = "primary" }) {
  return new Promise((resolve) => {
    let sending = false;
    const error = el("p.error", { role: "alert" });
    const cancel = el("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
    const accept = el("button", { className: kind }, action);
    const form = el("form.stack", {}, content, error, el("div.buttons", {}, cancel, accept));
    const setSending = (now) => {
      sending = cancel.disabled = now; // what was sent cannot be called back
      accept.setAttribute("aria-busy", now);
    };
    form.onsubmit = async (event) => {
      event.preventDefault();
      if (sending) return;
      setSending(true);
      error.textContent = "";
      try {
        resolve(await submit());
        dialog.close();
      } catch (problem) {
        error.textContent = problem.message;
      } finally {
        setSending(false);
      }
    };
    const dialog = open(title, form, () => resolve(null));
    dialog.addEventListener("cancel", (event) => sending && event.preventDefault());
  });
}
