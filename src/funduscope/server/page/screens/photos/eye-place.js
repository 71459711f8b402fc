// One eye's place: its fields, the answer with its advice, and its photos.
import { EYES, briefly, filePhoto, movePhoto, takeOutPhoto, thumbnail } from "../../parts/corrections.js";
import { briefAnswer } from "../../parts/eye-grades.js";
import { droppedFiles, fileButton } from "../../parts/files.js";
import { address } from "../../shell/api.js";
import { button, named, newTabLink, tick } from "../../shell/controls.js";
import { el, redraw, redrawList } from "../../shell/dom.js";
import { decisionTag, eyeName } from "../../shell/words.js";

/** The photos of one eye, or of none, each with what can be done about it. */
export function createPhotoList(today, eye, onEyeGiven) {
  const node = el("ul.photos");

  function line({ photo, signed }) {
    const brief = briefly(photo);
    const correction = (text, correct) =>
      named(
        button(text, async () => (await correct()) && today.refresh(), "small"),
        `${text}: ${brief.file}`,
      );
    const giveEye = (side) =>
      correction(eyeName(side), () => {
        onEyeGiven(side);
        return filePhoto(brief, { eye: side });
      });
    return [
      newTabLink(thumbnail(brief), address(`photos/${photo.id}/picture`)),
      el(
        "div",
        {},
        el("bdi.quiet", {}, brief.file),
        // Advice stands in the eye's answer alone, which knows whether another try is wanted.
        el("p", {}, eye ? briefAnswer(photo.result) : photo.result.reason),
        !signed &&
          el(
            "div.row",
            {},
            !eye && EYES.map(giveEye),
            correction("Move", () => movePhoto(brief, today.patient)),
            correction("Take out", () => takeOutPhoto(brief)),
          ),
      ),
    ];
  }

  function draw() {
    const photos = today.exam?.photos.filter(({ result }) => result.eye === eye) ?? [];
    const signed = today.exam?.state === "signed";
    redrawList(node, photos.map((photo) => ({ photo, signed })).reverse(), {
      key: ({ photo }) => photo.id,
      draw: line,
    });
    return photos.length;
  }

  return { node, draw };
}

const NO_EXAM_YET = { decision: "retake", headline: "No photo yet", retake: true, photos: [] };

function answerOf({ decision, headline, advice, reason, retake, photos }) {
  const isWaiting = retake && photos.length === 0;
  return el(
    "div.box",
    { "data-decision": isWaiting && decision === "retake" ? null : decision },
    el(
      "div.spread",
      {},
      el("strong", {}, headline, photos.length > 1 && el("small", {}, ` ${photos.length} photos`)),
      decision !== "retake" && decisionTag(decision),
    ),
    el("p", {}, isWaiting ? "Drop it here, or choose Add photo." : (advice ?? reason)),
  );
}

/** `onFiles(files)` takes what is dropped or chosen here. `onNext()` is called when this eye is marked as next. */
export function createEyePlace(today, eye, { fields, onFiles, onNext }) {
  const name = eyeName(eye);
  const next = named(
    el("input", { type: "radio", name: "next-eye", onchange: onNext }),
    `Next photo: ${name.toLowerCase()}`,
  );
  const answer = el("div.answer", { role: "status" });
  const photos = createPhotoList(today, eye);
  const add = fileButton({ text: "Add photo", name: `Add photo: ${name.toLowerCase()}`, onFiles });
  const node = el(
    "section.card.eye",
    { "aria-label": name },
    el("div.spread", {}, el("h2", {}, name), tick("Next photo", next), add),
    fields,
    el("div.stack.scrolls", {}, answer, photos.node),
  );
  node.ondrop = async (event) => {
    event.preventDefault();
    event.stopPropagation();
    onFiles(await droppedFiles(event.dataTransfer));
  };

  function draw() {
    const assessed = today.exam?.assessment.eyes.find((one) => one.eye === eye);
    redraw(answer, assessed ?? NO_EXAM_YET, answerOf);
    photos.draw();
  }

  return { node, next, draw };
}
