// The grader's screen: work down the list, agree or override, and sign.
import { decisionText } from "../parts/assessment.js";
import { briefly, movePhoto, takeOutPhoto } from "../parts/corrections.js";
import { gradeKeys } from "../parts/eye-grades.js";
import { createGlance, createGraderField } from "../parts/grader.js";
import { createViewer } from "../parts/viewer.js";
import { get, latestOnly, send } from "../shell/api.js";
import { clinic } from "../shell/clinic.js";
import { action, field } from "../shell/controls.js";
import { formDialog } from "../shell/dialog.js";
import { el, setText } from "../shell/dom.js";
import { clearMessages, showNews, showProblem } from "../shell/messages.js";
import { setArgument } from "../shell/router.js";
import { decidingPhoto, examName, photosOf } from "./review/facts.js";
import { createPanel } from "./review/panel.js";
import { beginSigning } from "./review/signing.js";
import { createWorklist } from "./review/worklist.js";

function askToReopen({ id, revision }) {
  const note = el("textarea", { rows: 2, maxLength: 2000, required: true });
  return formDialog({
    title: "Reopen the signed exam?",
    content: [
      el(
        "p",
        {},
        "Its photos and history can then be corrected, and it must be signed again. The signed version is kept.",
      ),
      field("Why", note),
    ],
    action: "Reopen",
    submit: () => send("POST", `exams/${id}/reopen`, { revision, note: note.value }),
  });
}

function create() {
  let wanted = null;
  let signing = null;
  let previous = null;
  let isStale = false;
  let isSending = false;
  let lastSigned = null;

  const latest = latestOnly();
  const glance = createGlance();
  const grader = createGraderField();
  const worklist = createWorklist(choose);
  const viewer = createViewer({ withLayers: clinic.status.maps, onChange: draw });
  const shownPhoto = () => briefly(signing.exam.photos.find(({ id }) => id === viewer.shown().id));
  const panel = createPanel(grader.node, {
    grade: (eye, change) => edit(() => signing.setGrades({ [eye]: { ...signing.draft[eye], ...change } })),
    outcome: (outcome) => edit(() => signing.setGrades({ outcome })),
    note: (note) => edit(() => signing.setNote(note)),
    discard: () => edit(signing.discard),
    move: async () => (await movePhoto(shownPhoto(), signing.exam.patient)) && afterCorrection(),
    takeOut: async () => (await takeOutPhoto(shownPhoto())) && afterCorrection(),
    reopen: async () => (await askToReopen(signing.exam)) && afterCorrection(),
    reload: afterCorrection,
    sign,
  });
  const nothing = el("p.nothing.quiet");
  viewer.node.append(panel.facts);

  function draw() {
    viewer.node.hidden = panel.node.hidden = !signing;
    nothing.hidden = Boolean(signing);
    const idle = worklist.first() ? "Choose an exam, or press j." : "There is no exam on this list.";
    setText(nothing, wanted ? "Loading the exam…" : idle);
    if (!signing) return;
    if (!viewer.hindrance()) glance.photosLoaded();
    const hindrance = isSending ? "Signing…" : viewer.hindrance();
    panel.draw({ signing, previous, shownPhoto: viewer.shown(), hindrance, isStale });
  }

  /** What has been sent for signing stays on the screen as it was sent. */
  function edit(change) {
    if (isSending) return draw();
    glance.end();
    change();
    return worklist.draw();
  }

  async function showPhotos() {
    const opened = signing;
    previous = null;
    viewer.show(photosOf(opened.exam), decidingPhoto(opened.exam));
    const earlier = opened.exam.previous && (await get(`exams/${opened.exam.previous}`).catch(showProblem));
    if (!earlier || opened !== signing || previous) return;
    previous = earlier;
    viewer.addEarlier(photosOf(earlier, true));
  }

  async function open(id) {
    [wanted, signing, isStale] = [id, null, false];
    worklist.mark(id);
    setArgument("review", id);
    draw();
    try {
      const exam = await latest(id ? get(`exams/${id}`) : Promise.resolve(null));
      if (!exam) return;
      signing = beginSigning(exam, draw);
      showPhotos();
      panel.scrollToTop();
    } catch (error) {
      wanted = null;
      draw();
      throw error;
    }
  }

  function choose(id) {
    if (id === undefined || isSending || (id === wanted && signing)) return undefined;
    clearMessages();
    lastSigned = null;
    glance.end();
    return open(id);
  }

  async function reload() {
    const opened = signing;
    await opened.reload();
    if (opened !== signing) return;
    isStale = false;
    glance.begin();
    showPhotos();
  }

  /** The exam may have lost its last photo, and be gone. */
  async function afterCorrection() {
    await worklist.load();
    try {
      await reload();
    } catch (error) {
      if (error.status !== 404) throw error;
      await open(worklist.neighbour(1) ?? worklist.first());
    }
  }

  async function sign() {
    if (isSending) return;
    if (signing && viewer.hindrance())
      throw new Error(`${lastSigned ?? ""}${examName(signing.exam)} is not signed. ${viewer.hindrance()}`);
    if (!signing || !glance.isOver()) {
      showNews(
        lastSigned,
        signing
          ? `${examName(signing.exam)} has only just come up, and is not signed.`
          : "No other exam is open yet.",
      );
      return;
    }
    const signed = await sendSignature(grader.name());
    lastSigned = `Signed ${examName(signed)}: ${decisionText(signed.assessment)}. `;
    showNews(lastSigned);
    glance.begin();
    await open(worklist.neighbour(1) ?? (worklist.has(signed.id) ? signed.id : worklist.first()));
    panel.focus();
  }

  async function sendSignature(name) {
    isSending = true;
    draw();
    try {
      const signed = await signing.sign(name);
      await worklist.load();
      return signed;
    } catch (error) {
      lastSigned = null;
      if (error.status === 409) await afterCorrection();
      throw error;
    } finally {
      isSending = false;
      draw();
    }
  }

  /** Only says that the exam has changed. What the grader is looking at stays until they ask. */
  async function refresh() {
    if (isSending) return undefined;
    await worklist.load({ background: true });
    const opened = signing;
    if (!opened) return draw();
    const now = await get(`exams/${opened.exam.id}`, {}, { background: true }).catch((error) =>
      error.status ? null : opened.exam,
    );
    if (opened === signing && !isSending) isStale = !now || now.revision > opened.exam.revision;
    return draw();
  }

  const step = (by) => choose(worklist.neighbour(by));
  const signByKey = action(sign);

  return {
    node: el("div.grading", {}, worklist.node, viewer.node, panel.node, nothing),
    async show(id) {
      draw();
      await worklist.load();
      await (id || !signing ? choose(id ?? worklist.first()) : refresh());
    },
    refresh,
    keys: {
      ...viewer.keys(step),
      ...gradeKeys(() => signing && viewer.shown() && panel.eyes.get(viewer.shown().eye)),
      j: () => step(1),
      k: () => step(-1),
      n: () => signing && panel.focusNote(),
      s: ({ repeat }) => repeat || signByKey(),
    },
  };
}

export default { name: "review", title: "Review", role: "grader", create };
