// The operator's view: send photos, learn whether to retake, and finish exams.
import { $, api, box, capital, el, patientOf, select, tag } from "./common.js";

const AVAILABILITY = [["", "Can be photographed"], ["cannot_photograph", "Cannot be photographed"], ["absent", "Absent"]];
const FLAGS = { symptoms: "Symptoms", laser: "Earlier laser", pregnant: "Pregnant" };
const SHOWN = 20;
let shown = "";

function feedback({ photo: { result }, retake, duplicate }) {
  const whose = result.patient && result.eye ? `${result.patient}, ${result.eye} eye` : "not assigned; file it under Review";
  const title = retake ? "Take again" : result.status === "graded" ? `Good photo: ${result.decision}` : "No retake needed";
  const kind = retake ? "retake" : result.decision === "retake" ? "" : result.decision;
  return box(kind, title, result.reason, el("br"), el("small", {}, `${result.path}: ${whose}${duplicate ? " (sent before)" : ""}`));
}

async function upload(files) {
  const stated = ["patient", "name", "eye"].map((id) => [id, $(id).value]).filter(([, value]) => value);
  $("eye").value = "";
  for (const file of files) {
    const line = el("li", {}, box("", "Grading…", file.name));
    $("receipts").prepend(line);
    const form = new FormData();
    for (const [name, value] of [["photo", file], ...stated]) form.append(name, value);
    const answer = await api("photos", "POST", form).then(feedback, (error) => box("urgent", "Not stored", `${file.name}: ${error.message}`));
    line.replaceChildren(answer);
  }
  await refresh();
}

function card({ id, assessment: exam }) {
  const history = structuredClone(exam.history);
  const save = async (target, key, value) => {
    target[key] = value;
    await api(`exams/${id}/history`, "PUT", history);
    await refresh(true);
  };
  const finish = async () => {
    await api(`exams/${id}/close`, "POST");
    if ($("patient").value.trim() === exam.patient) $("patient").value = $("name").value = "";
    await refresh(true);
  };
  const eyes = exam.eyes.filter((eye) => eye.eye && exam.patient).map((eye) => {
    const own = history[eye.eye];
    const acuity = el("input", { type: "number", min: 0, max: 3, step: 0.05, value: own.acuity ?? "", placeholder: "Acuity (1.0 is 6/6)", ariaLabel: `Acuity, ${eye.eye} eye` });
    acuity.onchange = () => save(own, "acuity", acuity.value === "" ? null : Number(acuity.value));
    const available = select(AVAILABILITY, own.unavailable, { ariaLabel: `${capital(eye.eye)} eye` });
    available.onchange = () => save(own, "unavailable", available.value || null);
    return el("div", {}, el("p", {}, el("b", {}, `${capital(eye.eye)}: `), eye.reason), el("div", { className: "fields" }, available, acuity));
  });
  const flags = Object.entries(FLAGS).map(([key, text]) =>
    el("label", {}, el("input", { type: "checkbox", checked: history[key], onchange: (event) => save(history, key, event.target.checked) }), ` ${text}`));
  return el("div", { className: "card" }, tag(exam.decision), el("h2", {}, patientOf(exam)), ...eyes,
    ...exam.notes.map((note) => el("p", { className: "quiet" }, note)),
    el("div", { className: "checks" }, ...flags, el("button", { onclick: finish }, "Finish exam")));
}

export async function refresh(now = false) {
  if (!now && document.activeElement.matches("#open select, #open [type=number]")) return;
  const { exams } = await api(`exams?show=open&newest=true&limit=${SHOWN}`);
  const state = JSON.stringify(exams);
  if (state === shown) return;
  const records = await Promise.all(exams.map(({ id }) => api(`exams/${id}`)));
  shown = state;
  $("open").replaceChildren(...records.map(card));
  $("no-open").hidden = records.length > 0;
}

$("files").onchange = ({ target }) => {
  const files = [...target.files];
  target.value = "";
  upload(files);
};
$("patient").oninput = () => ($("name").value = "");
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (!$("view-capture").hidden) upload([...event.dataTransfer.files]);
});
// Photos may also arrive through the watched folder.
setInterval(() => $("view-capture").hidden || document.hidden || refresh(), 500);
