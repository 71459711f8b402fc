// The operator's screen: one patient at a time.
import { EXAM_COLUMNS } from "../parts/exam-table.js";
import { droppedFiles } from "../parts/files.js";
import { createFinder } from "../parts/patient-finder.js";
import { ownerName } from "../parts/patient.js";
import { get, latestOnly } from "../shell/api.js";
import { action, button } from "../shell/controls.js";
import { confirm } from "../shell/dialog.js";
import { el, fill } from "../shell/dom.js";
import { setArgument } from "../shell/router.js";
import { table } from "../shell/table.js";
import { count } from "../shell/words.js";
import { uploadInBulk } from "./bulk.js";
import { createCamera } from "./photos/camera.js";
import { createFinished } from "./photos/finished.js";
import { readToday } from "./photos/todays-exam.js";
import { createVisit } from "./photos/visit.js";

const SHOWN_OPEN_EXAMS = 20;
const REFRESH_ANYWAY = 10_000;

function create() {
  let visit = null;
  let refreshed = null;
  const latest = latestOnly();
  const camera = createCamera({ onChoose: begin });
  const finder = createFinder({ onChoose: ({ number }) => begin(number) });
  const finished = createFinished({ onUndo: begin });
  const unfinished = table({
    label: "Not finished",
    key: ({ id }) => id,
    empty: "No exam is waiting to be finished.",
    columns: [
      {
        title: "Patient",
        cell: (line) => button(ownerName(line), () => begin(line.patient_number), "plain wraps"),
      },
      { ...EXAM_COLUMNS.decision, title: "So far" },
    ],
  });
  const column = el("div.stack.scrolls", {}, finished.node);
  const reception = el(
    "div.reception",
    {},
    el(
      "div.stack.scrolls",
      {},
      el("section.card.stack", {}, el("h2", {}, "Next patient"), finder.node),
      el("section.card.stack", {}, el("h2", {}, "Not finished"), unfinished.node),
    ),
    column,
  );
  const room = el("div.room");

  /** Everything that can hold a patient's data is made anew for each, so nothing passes to the next. */
  function seat(next) {
    visit = next;
    fill(room, visit?.node);
    [reception.hidden, room.hidden] = [Boolean(visit), !visit];
    if (!visit) column.append(camera.news, camera.settings);
    camera.serve(visit);
    setArgument("photos", visit?.number);
    (visit ?? finder).focus();
  }

  async function begin(number) {
    if (visit?.number === number) return;
    await visit?.settle();
    const found = await latest(readToday(number));
    if (!found) return;
    finished.show(null);
    const next = createVisit(found, { camera, onEnd: (closed) => visit === next && end(closed) });
    seat(next);
  }

  function end(closedExam) {
    finished.show(closedExam);
    seat(null);
    listUnfinished();
  }

  async function listUnfinished() {
    const { exams } = await get(
      "exams",
      { show: "open", newest: true, limit: SHOWN_OPEN_EXAMS },
      { background: true },
    );
    unfinished.show(exams.filter(({ patient_number }) => patient_number));
  }

  async function refreshIfChanged() {
    const changes = await get("changes", {}, { background: true });
    const state = `${changes.count} ${visit?.number} ${Math.floor(Date.now() / REFRESH_ANYWAY)}`;
    if (state === refreshed) return;
    await Promise.all([visit ? visit.refresh() : listUnfinished(), finished.refresh()]);
    refreshed = state;
  }

  async function offerBulk(files) {
    const question = `No patient is on the screen. File ${count(files.length, "file")} by their names and tags?`;
    if (await confirm("Whose photos are these?", question, "Use Bulk upload")) uploadInBulk(files);
  }

  return {
    node: el("div", {}, reception, room),
    async show(number) {
      seat(visit);
      await (number ? action(begin)(number) : listUnfinished());
    },
    hide: () => camera.serve(null),
    refreshEvery: 500,
    refresh: () => Promise.all([camera.refresh(), refreshIfChanged()]),
    async drop(transfer) {
      const droppedOn = visit;
      const files = await droppedFiles(transfer);
      if (files.length > 0) await (droppedOn ? droppedOn.add(files) : offerBulk(files));
    },
  };
}

export default { name: "photos", title: "Photos", role: "operator", create };
