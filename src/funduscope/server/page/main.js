import * as capture from "./capture.js";
import { $, api, el, say } from "./common.js";
import * as review from "./review.js";

async function agreement() {
  const found = await api("agreement");
  const percent = (share) => `${Math.round(100 * share)}%`;
  $("agreed").textContent = !found.eyes ? "No eye has been signed yet." :
    `The same grade in ${percent(found.same_grade)} of ${found.eyes} signed eyes (95% interval ${found.same_grade_interval.map(percent).join(" to ")}); ` +
    `QWK ${found.qwk?.toFixed(2) ?? "undefined"}. Of ${found.model_routine} eyes that the model called routine, graders found ${found.model_routine_but_referable} referable.`;
  $("matrix").replaceChildren(
    el("tr", {}, el("th"), ...found.matrix.map((_, grade) => el("th", {}, `Model ${grade}`))),
    ...found.matrix.map((row, grade) => el("tr", {}, el("th", {}, `Grader ${grade}`),
      ...row.map((count, column) => el("td", { className: column === grade ? "same" : "" }, String(count))))));
}

const VIEWS = { capture: capture.refresh, review: review.refresh, agreement };

function route() {
  const name = Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "capture";
  for (const view in VIEWS) {
    $(`view-${view}`).hidden = view !== name;
    document.querySelector(`nav [href="#${view}"]`).ariaCurrent = view === name ? "page" : null;
  }
  say("");
  return VIEWS[name]();
}

addEventListener("unhandledrejection", ({ reason }) => say(reason.message));
addEventListener("hashchange", route);
$("message").onclick = () => say("");
route();
const status = await api("status");
$("status").textContent = [status.account, status.model, status.policy].filter(Boolean).join(" · ");
$("layers").hidden = !status.maps;
if (status.account) Object.assign($("grader"), { value: status.account, readOnly: true });
