// What comes from the camera by itself: each file's answer, and what is wrong with the folder.
import { warningBox } from "../../parts/assessment.js";
import { movePhoto } from "../../parts/corrections.js";
import { get } from "../../shell/api.js";
import { clinic } from "../../shell/clinic.js";
import { button, named, tick } from "../../shell/controls.js";
import { el, redraw, redrawList } from "../../shell/dom.js";
import { eyeName } from "../../shell/words.js";
import { createStation } from "./station.js";

const NO_CAMERA_HERE = "no-camera-here";

/** `onChoose(number)` puts a patient on the screen. */
export function createCamera({ onChoose }) {
  const here = el("input", { type: "checkbox", checked: !localStorage.getItem(NO_CAMERA_HERE) });
  const clockIsWrong = el("input", { type: "checkbox" });
  const warnings = el("div", { role: "alert" });
  const list = el("ul.arrivals", { "aria-live": "polite" });
  const news = el(
    "section.news.card",
    { "aria-label": "From the camera" },
    el("h2", {}, "From the camera"),
    warnings,
    list,
  );
  let visit = null;
  let arrivals = { photos: [] };
  let stationWarning = null;
  let before = new Set();

  const atCamera = () =>
    visit && here.checked ? { patient: visit.number, eye: visit.nextEye(), today: clockIsWrong.checked } : {};
  const station = createStation(atCamera, (warning) => {
    stationWarning = warning;
    draw();
  });
  const tell = () => clinic.status.watching && station.tell();
  clockIsWrong.onchange = tell;
  here.onchange = () => {
    localStorage.setItem(NO_CAMERA_HERE, here.checked ? "" : "yes");
    tell();
  };

  function line({ photo, file, sentence, patient, patient_number, eye, retake, unassigned }) {
    const move = async () => (await movePhoto({ id: photo, file, eye }, visit?.patient())) && refresh();
    const owner =
      patient_number &&
      button(`${patient}, ${eyeName(eye).toLowerCase()}`, () => onChoose(patient_number), "plain wraps");
    return el(
      "div.spread",
      {},
      el(
        "p",
        {},
        el("bdi.quiet", {}, file),
        " ",
        owner,
        el("br"),
        unassigned && el("b", {}, `Not assigned. ${unassigned} `),
        retake && el("b", {}, "Take again. "),
        sentence,
      ),
      photo && !patient_number && named(button("File it", move, "small"), `File it: ${file}`),
    );
  }

  function draw() {
    // Beside a patient, only what has come since, and is not in their eyes' places.
    const isNews = ({ number, photo }) => !visit || !(before.has(number) || visit.holds(photo));
    redrawList(list, arrivals.photos.filter(isNews), { key: ({ number }) => number, draw: line });
    redraw(warnings, [arrivals.warning, stationWarning].filter(Boolean), warningBox);
    news.classList.toggle("unseen", !warnings.hasChildNodes() && !list.hasChildNodes());
  }

  async function refresh() {
    if (!clinic.status.watching) return;
    station.remind();
    arrivals = await get("arrivals", {}, { background: true });
    draw();
  }

  /** Photos without a name go to this visit's patient from now on, or with null to nobody. */
  function serve(next) {
    if (next && next.number !== visit?.number) before = new Set(arrivals.photos.map(({ number }) => number));
    visit = next;
    draw();
    return tell();
  }

  const settings = el(
    "fieldset.camera.card",
    { hidden: !clinic.status.watching, "aria-label": "Camera" },
    el("h3", {}, "Camera"),
    tick("It is at this computer", here),
    tick("Its clock is wrong", clockIsWrong),
  );
  return { news, settings, serve, tell, refresh };
}
