// Grading without the model's answer or anyone else's. The server sends nothing but the photos.
import { EYES } from "../parts/corrections.js";
import { createEyeGrades, gradeKeys } from "../parts/eye-grades.js";
import { GRADING_KEYS, createGraderField, keyHelp } from "../parts/grader.js";
import { createViewer } from "../parts/viewer.js";
import { address, get, latestOnly, send } from "../shell/api.js";
import { action, button } from "../shell/controls.js";
import { el, setText } from "../shell/dom.js";
import { showNews } from "../shell/messages.js";
import { count, eyeName, percent } from "../shell/words.js";

function create() {
  let task = null;
  let grades = {};
  let isSending = false;

  const latest = latestOnly();
  const grader = createGraderField();
  const viewer = createViewer({ withLayers: false, onChange: draw });
  const eyes = new Map(
    EYES.map((eye) => [
      eye,
      createEyeGrades(eye, (change) => {
        if (!isSending) grades[eye] = { ...grades[eye], ...change };
        draw();
      }),
    ]),
  );
  const [title, waiting, verdict, queueText] = [
    el("h2"),
    el("p.quiet"),
    el("p.verdict", { role: "status" }),
    el("p", { role: "status" }),
  ];
  const saveButton = button("Save and go on", save, "primary");
  const start = el(
    "section.start.card.stack",
    {},
    el("h2", {}, "Blind grading"),
    queueText,
    el(
      "p.quiet",
      {},
      "You see the photos, and no name or answer. Where you and the first reading disagree, somebody else gives a third.",
    ),
    grader.node,
    el("div.buttons", {}, button("Start", takeNext, "primary")),
  );
  const panel = el(
    "section.panel.card",
    { "aria-label": "Grading" },
    el("div", {}, title, waiting),
    el(
      "div.stack.scrolls",
      {},
      [...eyes.values()].map(({ node }) => node),
      el("div.row", {}, button("Stop, and give this one back", giveBack, "small")),
      keyHelp({ ...GRADING_KEYS, s: "Save, and go on" }),
    ),
    el("div.signature", {}, verdict, saveButton),
  );

  const hasPhotos = (eye) => task.photos.some((photo) => photo.eye === eye);

  function hindrance() {
    const ungraded = EYES.find((eye) => hasPhotos(eye) && grades[eye]?.grade === undefined);
    return viewer.hindrance() ?? (ungraded ? `Grade the ${eyeName(ungraded).toLowerCase()}.` : null);
  }

  function draw() {
    start.hidden = Boolean(task);
    viewer.node.hidden = panel.hidden = !task;
    if (!task) return;
    setText(title, task.third ? "Third reading" : "Blind reading");
    for (const [eye, buttons] of eyes) {
      buttons.node.hidden = !hasPhotos(eye);
      buttons.show({ own: grades[eye], current: viewer.shown()?.eye === eye });
    }
    setText(verdict, isSending ? "Saving…" : hindrance());
    saveButton.setAttribute("aria-disabled", Boolean(hindrance()));
  }

  function showQueue(queue) {
    if (!queue) return;
    setText(
      queueText,
      `${percent(queue.share)} of all exams are drawn, routine ones too. Waiting for you: ${count(queue.waiting, "exam")}.`,
    );
    setText(waiting, `${count(queue.waiting, "exam")} waiting, with this one`);
    if (queue.task?.task !== task?.task) {
      [task, grades] = [queue.task, {}];
      const photos = EYES.flatMap((eye) => task?.photos.filter((photo) => photo.eye === eye) ?? []);
      viewer.show(
        photos.map(({ number, eye }) => ({
          id: number,
          eye,
          title: eyeName(eye),
          source: address(`blind/${task.task}/photos/${number}`),
        })),
      );
    }
    draw();
  }

  async function lookAtQueue() {
    if (grader.isKnown()) showQueue(await latest(get("blind", { grader: grader.name() })));
  }

  async function takeNext() {
    showQueue(await latest(send("POST", "blind/next", { grader: grader.name() }, { repeat: true })));
  }

  async function giveBack() {
    await send("DELETE", `blind/${task.task}`, undefined, { repeat: true });
    await lookAtQueue();
  }

  async function save() {
    if (!task || isSending) return;
    if (hindrance()) throw new Error(`Not saved. ${hindrance()}`);
    isSending = true;
    draw();
    try {
      await send("POST", `blind/${task.task}`, { grader: grader.name(), ...grades }, { repeat: true });
      showNews("Your reading is saved.");
      await takeNext();
    } catch (error) {
      await lookAtQueue();
      throw error;
    } finally {
      isSending = false;
      draw();
    }
  }

  const saveByKey = action(save);
  draw();

  return {
    node: el("div.grading.blind", {}, start, viewer.node, panel),
    show: lookAtQueue,
    keys: {
      ...viewer.keys(() => {}),
      ...gradeKeys(() => task && eyes.get(viewer.shown()?.eye)),
      s: ({ repeat }) => repeat || saveByKey(),
    },
  };
}

export default { name: "blind", title: "Blind grading", role: "grader", create };
