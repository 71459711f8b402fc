// The column beside the photos: who it is, the grades, the decision and the button that signs it.
import { decisionBox, decisionText, reportLinks, warningBox, warningsOf } from "../../parts/assessment.js";
import { createEyeGrades, keyOf } from "../../parts/eye-grades.js";
import { GRADING_KEYS, keyHelp } from "../../parts/grader.js";
import { clinic } from "../../shell/clinic.js";
import { button, field, select } from "../../shell/controls.js";
import { el, redraw, setText } from "../../shell/dom.js";
import { eyeName } from "../../shell/words.js";
import { blindReadingsOf, gradesOf, headOf, historyOf, lastTimeOf, versionsOf } from "./facts.js";

const KEYS = {
  "j k": "Next, previous exam",
  ...GRADING_KEYS,
  l: "Lesion layers",
  p: "The last exam beside this one",
  n: "Enter the note",
  s: "Sign, and go on",
};

/** Its fields are made once. `on` holds what its controls do. */
export function createPanel(graderField, on) {
  const eyes = new Map(
    ["right", "left", null].map((eye) => [
      eye,
      createEyeGrades(eye, (change) => on.grade(keyOf(eye), change)),
    ]),
  );
  const [head, history, warnings, unphotographed] = [
    el("div", { tabIndex: -1 }),
    el("p.history"),
    el("div"),
    el("div.quiet"),
  ];
  const [decision, versions, blindReadings, links] = [
    el("div.decision"),
    el("ul.quiet"),
    el("ul.quiet"),
    el("div"),
  ];
  const outcome = select(clinic.status.outcomes, { onchange: () => on.outcome(outcome.value) });
  const note = el("textarea", { rows: 1, maxLength: 2000, oninput: () => on.note(note.value) });
  const changed = el(
    "div.box.warning.spread",
    { role: "alert", hidden: true },
    "This exam has changed since you opened it.",
    button("Show it", on.reload, "small"),
  );
  const move = button("Move photo", on.move, "small");
  const takeOut = button("Take photo out", on.takeOut, "small");
  const reopen = button("Reopen", on.reopen, "small");
  const discard = button("Discard draft", on.discard, "small");
  const verdict = el("p.verdict", { role: "status" });
  const signButton = button("Sign", on.sign, "primary");
  const body = el(
    "div.stack.scrolls",
    {},
    [...eyes.values()].map(({ node }) => node),
    unphotographed,
    el("div.inline", {}, field("Outcome", outcome), field("Note", note), graderField),
    versions,
    blindReadings,
    el("div.row", {}, move, takeOut, reopen, discard),
    links,
    keyHelp(KEYS),
  );
  const node = el(
    "section.panel.card",
    { "aria-label": "Grading" },
    head,
    body,
    el("div.signature", {}, changed, decision, verdict, signButton),
  );
  // Flags come and go with the grades, so they stand apart from the buttons, under the photo.
  const facts = el(
    "section.facts.scrolls",
    { "aria-label": "History and flags", tabIndex: 0 },
    history,
    warnings,
  );

  function drawEyes({ exam, draft, preview }, previous, shownPhoto) {
    for (const [eye, grades] of eyes) {
      const assessed = preview.eyes.find((one) => one.eye === eye);
      grades.node.hidden = !assessed?.photos.length;
      if (grades.node.hidden) continue;
      grades.show({
        own: draft[keyOf(eye)],
        standing: gradesOf(assessed),
        current: shownPhoto?.eye === eye,
        remark: lastTimeOf(previous, eye),
      });
    }
    const without = exam.assessment.eyes.filter(({ photos }) => photos.length === 0);
    redraw(unphotographed, without, () =>
      without.map(({ eye, reason }) => el("p", {}, el("b", {}, `${eyeName(eye)}: `), reason)),
    );
  }

  /** `hindrance` says why it cannot be signed now, if it cannot. */
  function draw({ signing, previous, shownPhoto, hindrance, isStale }) {
    const { exam, draft, preview, pending, problem } = signing;
    const signed = exam.state === "signed";
    const { note: typed = "", ...grades } = draft;
    redraw(head, exam, headOf);
    redraw(history, preview.history, historyOf);
    redraw(warnings, [exam.unassigned, ...warningsOf(exam, preview)].filter(Boolean), warningBox);
    drawEyes(signing, previous, shownPhoto);
    outcome.value = draft.outcome ?? exam.reading.outcome ?? "as_graded";
    if (note.value !== typed) note.value = typed;
    note.placeholder = exam.signatures.length > 0 ? "Why it changes" : "";
    redraw(versions, exam, versionsOf);
    redraw(blindReadings, exam.blind_readings, blindReadingsOf);
    redraw(links, exam.id, reportLinks);
    move.hidden = takeOut.hidden = signed || !shownPhoto;
    reopen.hidden = !signed;
    discard.hidden = Object.keys(draft).length === 0;
    changed.hidden = !isStale;
    redraw(decision, preview, decisionBox);
    decision.setAttribute("aria-busy", Boolean(pending || problem));
    const standing = signed && Object.keys(draft).length === 0 ? "Signed as" : "You sign";
    setText(
      verdict,
      problem?.message ??
        hindrance ??
        (pending ? "Working out the decision…" : `${standing}: ${decisionText(preview)}`),
    );
    setText(
      signButton,
      signed ? "Amend" : Object.keys(grades).length > 0 ? "Sign with my grades" : "Agree and sign",
    );
    signButton.setAttribute("aria-disabled", Boolean(problem || hindrance));
  }

  return {
    node,
    facts,
    draw,
    eyes,
    focus: () => head.focus(),
    focusNote: () => note.focus(),
    scrollToTop: () => body.scrollTo(0, 0),
  };
}
