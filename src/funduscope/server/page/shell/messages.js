// The bar at the foot of the page. It has a place of its own, so that a message moves nothing.
import { byId, el, fill, setText } from "./dom.js";

export function clearMessages() {
  fill(byId("problem"));
  fill(byId("news"));
}

function show(id, content) {
  clearMessages();
  fill(
    byId(id),
    el("span", {}, content),
    el("button.plain", { type: "button", onclick: clearMessages }, "Dismiss"),
  );
}

/** Says what was done. Like a problem, it stays until the next action or screen. */
export const showNews = (...content) => show("news", content);

/** Takes an error or a sentence. */
export function showProblem(problem) {
  if (!problem.passing) show("problem", problem.message ?? problem);
}

/** Takes a problem away once it is over, unless another has taken its place. */
export function withdrawProblem(problem) {
  if (byId("problem").firstChild?.textContent === problem.message) clearMessages();
}

/** Stays up for exactly as long as the server does not answer. */
export function showConnection(answers, waitingChanges) {
  const waiting = waitingChanges ? " Your last change may not be saved yet; it is being sent again." : "";
  setText(byId("connection"), answers ? "" : `The server does not answer.${waiting}`);
}
