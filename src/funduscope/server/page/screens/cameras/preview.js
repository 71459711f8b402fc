// What a camera's calibration or a new model would change, before anything is changed.
import { warningBox } from "../../parts/assessment.js";
import { EXAM_COLUMNS, stateName } from "../../parts/exam-table.js";
import { patientName, recordLink } from "../../parts/patient.js";
import { get, latestOnly, send } from "../../shell/api.js";
import { button } from "../../shell/controls.js";
import { confirm } from "../../shell/dialog.js";
import { el, redraw } from "../../shell/dom.js";
import { showNews } from "../../shell/messages.js";
import { table } from "../../shell/table.js";
import { capital, count, decisionTag, percent } from "../../shell/words.js";

const ZONES = ["routine", "borderline", "retake", "referred"];
const PATIENTS = { referable: "Referable", others: "Not referable" };
const CHOICES = {
  fitted: {
    label: "Apply this calibration",
    kind: "primary",
    effect:
      "The camera's next photos get it. Of the exams listed, those that were never signed and would call for more are decided again now. No other exam changes.",
  },
  model: {
    label: "Keep the model's own",
    kind: "",
    effect: "The check is recorded, and no decision changes.",
  },
};

function filled(grid, rows) {
  grid.show(rows);
  return grid.node;
}

const shareCell = ({ count: patients, share, interval }) =>
  share === null
    ? "–"
    : [`${patients} (${percent(share)})`, el("span.quiet", {}, interval.map(percent).join(" to "))];

/** `sides` maps a name to the figures under it. */
export function accuracyTable(sides) {
  const grid = table({
    label: "Against blind grades",
    key: ({ patients, side }) => `${patients} ${side}`,
    columns: [
      { title: "Blind grade", cell: ({ patients }) => patients },
      { title: "With", cell: ({ side }) => side },
      { title: "Patients", numeric: true, cell: ({ routine }) => String(routine.of) },
      ...ZONES.map((zone) => ({ title: capital(zone), numeric: true, cell: (row) => shareCell(row[zone]) })),
    ],
  });
  return filled(
    grid,
    Object.entries(PATIENTS).flatMap(([kind, patients]) =>
      Object.entries(sides).map(([side, figures]) => ({ patients, side, ...figures[kind] })),
    ),
  );
}

const changesTable = (changes) =>
  filled(
    table({
      label: "Decisions that would change",
      key: ({ exam }) => exam,
      empty: "No decision would change.",
      columns: [
        { title: "Patient", cell: ({ patient }) => recordLink(patient.number, patientName(patient)) },
        { ...EXAM_COLUMNS.date, title: "Exam" },
        { title: "Now", cell: ({ before }) => decisionTag(before) },
        { title: "Would be", cell: ({ after }) => decisionTag(after) },
        {
          title: "Blind grade",
          cell: ({ blind_referable: is }) => (is === null ? "None" : PATIENTS[is ? "referable" : "others"]),
        },
        {
          title: "Stands as",
          cell: ({ decision, state }) => [decisionTag(decision), " ", stateName(state).toLowerCase()],
        },
        { title: "Open", cell: ({ exam }) => el("a", { href: `#review/${exam}` }, "Review") },
      ],
    }),
    changes,
  );

function resultOf({ of, result }) {
  const [own, proposed] =
    of === "model"
      ? ["The model in use", result.model]
      : ["The model's own calibration", "The fitted calibration"];
  const sides = { [own]: result.own, ...(result.proposed && { [proposed]: result.proposed }) };
  return [
    warningBox(result.notes),
    accuracyTable(sides),
    el(
      "p.quiet",
      {},
      "Ranges are 95% intervals. ",
      of === "model"
        ? "Both models have their own calibration here. To change the model, start the server with --model."
        : "Each patient is decided by a calibration that was fitted without them.",
    ),
    of === "calibration" &&
      el(
        "ul.bullets",
        {},
        Object.entries(sides).map(([side, { verdict }]) => el("li", {}, `${side}. `, el("b", {}, verdict))),
      ),
    result.proposed && [
      el(
        "h3",
        {},
        `${result.changes.length} of ${count(result.exams, "exam")} would be decided otherwise, before any grader's word`,
      ),
      changesTable(result.changes),
    ],
  ];
}

/** `onAccepted(cameras)` is given the cameras as they then stand. */
export function createPreview(onAccepted) {
  const node = el("section.card.stack", { "aria-label": "Preview", hidden: true });
  const latest = latestOnly();
  let isWorking = false;

  async function accept({ id, camera }, calibration) {
    const { label, effect } = CHOICES[calibration];
    if (!(await confirm(`${label} for ${camera}?`, effect, label))) return;
    onAccepted(await send("POST", `cameras/preview/${id}/accept`, { calibration }, { repeat: true }));
    await refresh();
    showNews(
      calibration === "fitted"
        ? `${camera} has its own calibration now.`
        : `The check of ${camera} is recorded.`,
    );
  }

  async function discard({ id }) {
    await send("DELETE", `cameras/preview/${id}`, undefined, { repeat: true });
    await refresh();
  }

  const draw = (preview) => [
    el(
      "div.spread",
      {},
      el(
        "h2",
        {},
        preview.of === "model" ? "Preview of a new model" : `Check of ${preview.camera}`,
        preview.state === "accepted" && ": recorded",
      ),
      el(
        "div.buttons",
        {},
        button(isWorking ? "Stop" : "Put away", () => discard(preview)),
        preview.result?.choices
          .toReversed()
          .map((choice) =>
            button(CHOICES[choice].label, () => accept(preview, choice), CHOICES[choice].kind),
          ),
      ),
    ),
    isWorking &&
      el(
        "p.row",
        {},
        el("progress", {
          "aria-label": "Photos graded again",
          max: preview.photos || 1,
          value: preview.photos_done,
        }),
        `Grading again: ${preview.photos_done} of ${count(preview.photos, "photo")}. You can leave this screen meanwhile.`,
      ),
    preview.problem && el("p.error", { role: "alert" }, preview.problem),
    preview.result && resultOf(preview),
  ];

  async function refresh(options) {
    const preview = await latest(get("cameras/preview", {}, options));
    if (preview === undefined) return;
    isWorking = preview?.state === "working";
    redraw(node, preview, draw);
    node.hidden = !preview;
  }

  return { node, refresh, isWorking: () => isWorking };
}
