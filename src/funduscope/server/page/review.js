// The grader's view: work down the list, agree or override, and sign.
import { $, api, box, capital, el, patientOf, say, select, tag } from "./common.js";
import * as viewer from "./viewer.js";

const GRADES = [["0", "0 none"], ["1", "1 mild"], ["2", "2 moderate"], ["3", "3 severe"], ["4", "4 proliferative"], ["", "Ungradable"]];
const EDEMA = [["0", "0 none"], ["1", "1 off the fovea"], ["2", "2 near the fovea"], ["", "Not assessed"]];
const FORMATS = { html: "page", pdf: "PDF", fhir: "FHIR", dicom: "DICOM" };
const PAGE = 100;
let lines = [];
let limit = PAGE;
let wanted = null;
let record = null;
let photoIndex = 0;
let overridden = new Set();

const currentEye = () => record?.photos[photoIndex].result.eye;

export async function refresh(place = 0) {
  const patient = $("search").value.trim();
  const query = new URLSearchParams({ show: patient ? "all" : $("show").value, limit, ...(patient && { patient }) });
  const list = await api(`exams?${query}`);
  lines = list.exams;
  $("total").textContent = `${list.total} exam${list.total === 1 ? "" : "s"}`;
  $("more").hidden = lines.length >= Math.min(list.total, 1000);
  $("worklist").replaceChildren(...lines.map((line) => {
    const facts = [line.due && `due ${line.due}`, line.second_look && "second look", line.state].filter(Boolean).join(", ");
    return el("li", {}, el("button", { id: `exam-${line.id}`, className: "card", onclick: () => open(line.id) }, tag(line.decision), patientOf(line), el("small", {}, facts)));
  }));
  await open((lines.find(({ id }) => id === wanted) ?? lines[Math.min(place, lines.length - 1)])?.id ?? null);
}

async function open(id) {
  wanted = id;
  record = null; // nothing can be signed while the next exam loads
  const loaded = id && (await api(`exams/${id}`));
  if (wanted !== id) return;
  record = loaded;
  $("viewer").hidden = $("grading").hidden = !record;
  for (const line of lines) $(`exam-${line.id}`).classList.toggle("current", line.id === id);
  if (!record) return viewer.show(null);
  $(`exam-${id}`)?.scrollIntoView({ block: "nearest" });
  const exam = record.assessment;
  overridden = new Set();
  $("who").replaceChildren(patientOf(exam));
  $("verdict").replaceChildren(box(exam.decision, capital(exam.decision) + (exam.due ? ` by ${exam.due}` : ""), exam.reason),
    ...exam.notes.map((note) => el("p", { className: "quiet" }, note)));
  $("eyes").replaceChildren(...exam.eyes.filter(({ eye }) => eye).map(eyeCard));
  $("note").value = "";
  $("note").required = $("refile").hidden = record.state === "signed";
  $("refile").open = !exam.patient;
  $("sign").textContent = record.state === "signed" ? "Amend" : "Agree and sign";
  $("versions").replaceChildren(...record.signatures.map(({ version, grader, time, note, assessment }) =>
    el("li", {}, el("small", {}, el("a", { href: `api/exams/${id}/report?version=${version}`, target: "_blank" }, `Version ${version}`),
      `: ${assessment.decision}, signed by `, el("bdi", {}, grader), ` on ${time.slice(0, 10)}. ${note}`))));
  $("reports").replaceChildren("Report:", ...Object.entries(FORMATS).flatMap(([format, text]) =>
    [" ", el("a", { href: `api/exams/${id}/report?format=${format}`, target: "_blank" }, text)]));
  const severities = record.photos.map(({ result }) => result.severity ?? -1);
  showPhoto(severities.indexOf(Math.max(...severities)));
}

function eyeCard({ eye, grade, edema, status }) {
  const onchange = () => override(eye);
  const aside = { missing: " (no photo)", absent: " (absent)" }[status] ?? "";
  return el("div", { id: `card-${eye}`, className: "card" }, el("b", {}, `${capital(eye)} eye${aside}`), el("div", { className: "fields" },
    el("label", {}, "Grade", select(GRADES, grade, { id: `grade-${eye}`, onchange })),
    el("label", {}, "Edema risk", select(EDEMA, edema, { id: `edema-${eye}`, onchange }))));
}

function override(eye) {
  overridden.add(eye);
  if (record.state !== "signed") $("sign").textContent = "Sign with my grades";
}

function setField(field, pick) {
  const eye = currentEye();
  if (!eye) return;
  $(`${field}-${eye}`).value = pick($(`${field}-${eye}`).selectedIndex);
  override(eye);
}

function showPhoto(index) {
  if (!record) return;
  photoIndex = (index + record.photos.length) % record.photos.length;
  const { id, result } = record.photos[photoIndex];
  $("tabs").replaceChildren(...record.photos.map(({ result }, place) =>
    el("button", { ariaPressed: String(place === photoIndex), onclick: () => showPhoto(place) },
      `${capital(result.eye ?? "unknown")} eye: ${result.status === "graded" ? `grade ${result.grade}` : result.status.replace("_", " ")}`)));
  $("caption").textContent = `${result.path}: ${result.reason}`;
  $("owner").value = result.patient ?? "";
  $("owner-eye").value = result.eye ?? result.apparent_eye ?? "right";
  for (const eye of ["right", "left"]) $(`card-${eye}`).classList.toggle("current", eye === result.eye);
  viewer.show(id);
}

function step(by) {
  const next = lines[lines.findIndex(({ id }) => id === wanted) + by];
  return next && open(next.id);
}

$("grading").onsubmit = async (event) => {
  event.preventDefault();
  if (!record || $("sign").disabled) return;
  const { id, state, revision } = record;
  const number = (field) => ($(field).value === "" ? null : Number($(field).value));
  const eyes = [...overridden].map((eye) => [eye, { grade: number(`grade-${eye}`), edema: number(`edema-${eye}`) }]);
  const signing = { grader: $("grader").value, note: $("note").value, revision, ...Object.fromEntries(eyes) };
  $("sign").disabled = true;
  try {
    await api(`exams/${id}/${state === "signed" ? "amend" : "sign"}`, "POST", signing);
    say("");
    document.activeElement.blur();
    await refresh(lines.findIndex((line) => line.id === id));
  } finally {
    $("sign").disabled = false;
  }
};
$("assign").onclick = async () => {
  wanted = (await api(`photos/${record.photos[photoIndex].id}/owner`, "PUT", { patient: $("owner").value, eye: $("owner-eye").value })).id;
  await refresh();
};
$("owner").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault(); // or it would sign
  $("assign").click();
};
$("show").onchange = $("search").onchange = ({ target }) => {
  target.blur();
  return refresh();
};
$("more").onclick = () => {
  limit += PAGE;
  return refresh();
};

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  ArrowRight: ({ shiftKey }) => (shiftKey ? viewer.pan(-120, 0) : showPhoto(photoIndex + 1)),
  ArrowLeft: ({ shiftKey }) => (shiftKey ? viewer.pan(120, 0) : showPhoto(photoIndex - 1)),
  ArrowUp: ({ shiftKey }) => (shiftKey ? viewer.pan(0, 120) : step(-1)),
  ArrowDown: ({ shiftKey }) => (shiftKey ? viewer.pan(0, -120) : step(1)),
  ...Object.fromEntries(GRADES.map(([value]) => [value || "u", () => setField("grade", () => value)])),
  e: () => setField("edema", (index) => EDEMA[(index + 1) % EDEMA.length][0]),
  r: () => $("red-free-on").click(),
  l: viewer.toggleLesions,
  "+": () => viewer.zoom(1.5),
  "=": () => viewer.zoom(1.5),
  "-": () => viewer.zoom(1 / 1.5),
  n: () => $("note").focus(),
  s: ({ repeat }) => repeat || $("grading").requestSubmit(),
};
addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.activeElement.blur();
  const typing = event.target.matches("input:not([type=checkbox]), select");
  if ($("view-review").hidden || typing || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key](event);
});
