// A day's folder at once, filed by names and tags, and the photos that could not be assigned.
import { droppedFiles, fileButton, uploadPhoto } from "../parts/files.js";
import { ownerName, recordLink } from "../parts/patient.js";
import { send } from "../shell/api.js";
import { clinic } from "../shell/clinic.js";
import { button, field } from "../shell/controls.js";
import { el, setText } from "../shell/dom.js";
import { showNews } from "../shell/messages.js";
import { count, day, decisionTag, eyeName } from "../shell/words.js";
import { createUnassigned } from "./bulk/unassigned.js";

const AT_ONCE = 3;
let handedOver = [];

/** Opens this screen, and sends these files. */
export function uploadInBulk(files) {
  handedOver = files;
  location.hash = "bulk";
}

function storedCells({ photo: { result }, exam, duplicate }) {
  const owner = exam.patient
    ? [recordLink(exam.patient.number, ownerName(exam.assessment)), `, ${eyeName(result.eye).toLowerCase()}`]
    : "Not assigned";
  return [
    owner,
    day(exam.assessment.date),
    decisionTag(result.decision),
    [result.reason, duplicate && " It was stored already."],
  ];
}

function create() {
  const waiting = [];
  const openExams = new Set();
  const tally = { all: 0, stored: 0, refused: 0, stopped: 0 };
  let sending = 0;

  const unassigned = createUnassigned();
  const progress = el("progress", { "aria-label": "Files sent" });
  const statedDay = el("input", { type: "date", max: clinic.status.today });
  const summary = el("p", { role: "status" });
  const stop = button("Stop", () => {
    tally.stopped += waiting.splice(0).length;
    draw();
  });
  const finish = button("Finish these exams", finishAll);
  const [refusedRows, storedRows] = [el("tbody"), el("tbody")];
  const head = el(
    "tr",
    {},
    ["File", "Filed under", "Day", "Photo", "Answer"].map((title) => el("th", { scope: "col" }, title)),
  );
  const sent = el(
    "section.card.stack",
    { hidden: true },
    el("h2", {}, "Sent from this page"),
    el(
      "div.table",
      {},
      el("table", { "aria-label": "Sent" }, el("thead", {}, head), refusedRows, storedRows),
    ),
  );

  function draw() {
    const { all, stored, refused, stopped } = tally;
    Object.assign(progress, { max: all, value: stored + refused + stopped, hidden: sending === 0 });
    const rest = [refused > 0 && `${refused} not stored`, stopped > 0 && `${stopped} not sent`].filter(
      Boolean,
    );
    setText(summary, all > 0 ? `${[`${stored} of ${count(all, "file")} stored`, ...rest].join(", ")}.` : "");
    stop.hidden = waiting.length === 0;
    finish.hidden = sending > 0 || openExams.size === 0;
  }

  async function sendOne({ file, path, date }) {
    const row = (cells) =>
      el(
        "tr",
        {},
        [el("bdi", {}, path || file.name), ...cells].map((cell) => el("td", {}, cell)),
      );
    try {
      const receipt = await uploadPhoto(file, { path, date });
      if (receipt.exam.patient && receipt.exam.state === "open") openExams.add(receipt.exam.id);
      storedRows.append(row(storedCells(receipt)));
      tally.stored += 1;
    } catch (error) {
      refusedRows.append(row([el("b.error", {}, "Not stored"), null, null, error.message]));
      tally.refused += 1;
    }
    sent.hidden = false;
  }

  async function work() {
    sending += 1;
    while (waiting.length > 0) {
      draw();
      await sendOne(waiting.shift());
    }
    sending -= 1;
    draw();
    if (sending === 0) await unassigned.refresh();
  }

  function add(files) {
    tally.all += files.length;
    for (const file of files) waiting.push({ ...file, date: statedDay.value });
    statedDay.value = ""; // or the next folder would get this one's day
    while (sending < AT_ONCE && waiting.length > 0) work();
  }

  async function finishAll() {
    let finished = 0;
    for (const id of openExams) {
      try {
        await send("POST", `exams/${id}/close`, {}, { repeat: true });
        finished += 1;
      } catch (error) {
        if (![404, 409].includes(error.status)) throw error; // emptied or signed meanwhile
      }
      openExams.delete(id);
    }
    draw();
    showNews(`Finished ${count(finished, "exam")}.`);
  }

  const chooser = el(
    "section.card.stack",
    {},
    el("h2", {}, "Bulk upload"),
    el(
      "p.quiet",
      {},
      "Each photo's patient, eye and day come from its tags or its name, such as 17_left.jpg. A photo that is sent twice is stored once.",
    ),
    el("div.row", {}, field("Day taken, if the camera's clock is wrong", statedDay)),
    el(
      "div.drop",
      {},
      fileButton({ text: "Choose a folder", folder: true, onFiles: add }),
      fileButton({ text: "Choose files", onFiles: add }),
      el("span.quiet", {}, "or drop them here"),
    ),
    el("div.row.progress", {}, stop, finish, progress, summary),
  );
  draw();

  return {
    node: el("div.page", {}, chooser, unassigned.node, sent),
    show() {
      add(handedOver.splice(0));
      return unassigned.refresh();
    },
    refresh: unassigned.refresh,
    drop: async (transfer) => add(await droppedFiles(transfer)),
  };
}

export default { name: "bulk", title: "Bulk upload", role: "operator", create };
