// An exam's photos for grading: a strip to choose from, the stage, a red-free view and the model's layers.
//
// A photo here is `{ id, eye, title, caption, source }`, with no `source` if its file holds no picture.
// `caption` is a list of short lines.
import { address } from "../shell/api.js";
import { button, named, tick } from "../shell/controls.js";
import { el, fill } from "../shell/dom.js";
import { capital } from "../shell/words.js";
import { loadPicture } from "./pictures.js";
import { createStage } from "./stage.js";

const LESIONS = {
  microaneurysms: "#00ffff",
  haemorrhages: "#4678ff",
  hard_exudates: "#6eff3c",
  soft_exudates: "#ff6eff",
};
const LAYERS = { ...LESIONS, vessels: "#c8c8c8", evidence: "#ffffff66" };
const ZOOM_STEP = 1.5;
const PAN_STEP = 120;

/** `onChange` is called when another photo is shown, and when one has loaded or failed. */
export function createViewer({ withLayers, onChange }) {
  const stage = createStage();
  const strip = el("div.strip", { role: "group", "aria-label": "Photos" });
  const redFree = el("input", {
    type: "checkbox",
    onchange: () => stage.node.classList.toggle("red-free", redFree.checked),
  });
  const switches = Object.fromEntries(
    Object.keys(LAYERS).map((name) => [name, el("input", { type: "checkbox", onchange: draw })]),
  );
  const tabs = new Map();
  let pictures = [];
  let earlier = [];
  let shown = null;
  let beside = null;
  let staged = null;

  function layersOf({ photo }) {
    return Object.keys(LAYERS)
      .filter((name) => switches[name].checked)
      .map((name) => {
        const layer = el("div.layer");
        layer.style.background = LAYERS[name];
        layer.style.maskImage = `url(${address(`photos/${photo.id}/layers/${name}.png`)})`;
        return layer;
      });
  }

  function paneOf(picture) {
    const notices = {
      loading: "Loading the photo…",
      none: "This file holds no picture.",
      failed: [el("p", { role: "alert" }, "The photo could not be loaded."), button("Try again", loadAgain)],
    };
    const sheet = picture.state === "loaded" && [picture.image, picture === shown && layersOf(picture)];
    return {
      label: picture.photo.title,
      caption: picture.photo.caption,
      sheet,
      notice: notices[picture.state],
    };
  }

  function draw() {
    const onStage = [shown, beside].filter(Boolean);
    const state = JSON.stringify([
      onStage.map(({ photo, state }) => [photo, state]),
      Object.values(switches).map((box) => box.checked),
    ]);
    if (state !== staged) stage.show(shown ? onStage.map(paneOf) : [{ notice: "There is no photo." }]);
    staged = state;
    for (const [picture, tab] of tabs) {
      tab.setAttribute("aria-pressed", onStage.includes(picture));
      tab.dataset.state = picture.state;
    }
    onChange();
  }

  function loadAgain() {
    for (const picture of tabs.keys()) if (picture.state === "failed") picture.load();
    draw();
  }

  const earlierOfShownEye = () => earlier.find(({ photo }) => photo.eye === shown?.photo.eye) ?? null;

  function choose(picture) {
    shown = picture ?? null;
    if (beside && beside.photo.eye !== shown?.photo.eye) beside = earlierOfShownEye();
    tabs.get(shown)?.scrollIntoView({ block: "nearest", inline: "nearest" });
    stage.reset();
    draw();
  }

  function compare(picture) {
    beside = picture === beside ? null : picture;
    const sameEye =
      beside &&
      beside.photo.eye !== shown?.photo.eye &&
      pictures.find(({ photo }) => photo.eye === beside.photo.eye);
    choose(sameEye || shown);
  }

  function addToStrip(photos, onClick, kind) {
    return photos.map((photo) => {
      const picture = loadPicture(photo, draw);
      const tab = el(
        "button",
        { type: "button", className: kind, onclick: () => onClick(picture) },
        picture.thumbnail,
        el("span", {}, photo.title),
      );
      tabs.set(picture, tab);
      strip.append(tab);
      return picture;
    });
  }

  /** Nothing of the last exam lingers while these load. `first` is the id of the photo to begin with. */
  function show(photos, first) {
    tabs.clear();
    fill(strip);
    [earlier, beside, staged] = [[], null, null];
    pictures = addToStrip(photos, choose);
    choose(pictures.find(({ photo }) => photo.id === first) ?? pictures[0]);
  }

  /** Photos of an earlier exam, which can be put beside the one shown. */
  function addEarlier(photos) {
    earlier = addToStrip(photos, compare, "earlier");
    draw();
  }

  function toggleLesions() {
    const on = !switches.microaneurysms.checked;
    for (const name in LESIONS) switches[name].checked = on;
    draw();
  }

  const step = (by) => choose(pictures.at((pictures.indexOf(shown) + by) % pictures.length));
  const zoomButton = (text, name, factor) =>
    named(
      el("button.small", { type: "button", "data-repeats": "", onclick: () => stage.zoom(factor) }, text),
      name,
    );
  const layerSwitch = (name) =>
    tick([el("i", { style: `background: ${LAYERS[name]}` }), capital(name)], switches[name]);

  const tools = el(
    "div.tools",
    {},
    zoomButton("−", "Zoom out", 1 / ZOOM_STEP),
    zoomButton("+", "Zoom in", ZOOM_STEP),
    tick("Red-free", redFree),
    withLayers && Object.keys(LAYERS).map(layerSwitch),
  );

  /** The keys of the viewer. Up and down move the photo with Shift, and call `stepExam` without. */
  const keys = (stepExam) => ({
    ArrowLeft: ({ shiftKey }) => (shiftKey ? stage.pan(PAN_STEP, 0) : step(-1)),
    ArrowRight: ({ shiftKey }) => (shiftKey ? stage.pan(-PAN_STEP, 0) : step(1)),
    ArrowUp: ({ shiftKey }) => (shiftKey ? stage.pan(0, PAN_STEP) : stepExam(-1)),
    ArrowDown: ({ shiftKey }) => (shiftKey ? stage.pan(0, -PAN_STEP) : stepExam(1)),
    "+": () => stage.zoom(ZOOM_STEP),
    "=": () => stage.zoom(ZOOM_STEP),
    "-": () => stage.zoom(1 / ZOOM_STEP),
    r: () => redFree.click(),
    ...(withLayers && { l: toggleLesions }),
    p: () => compare(beside ?? earlierOfShownEye() ?? earlier[0] ?? null),
  });

  /** Why the photos cannot be graded yet, or null. */
  function hindrance() {
    const states = pictures.map(({ state }) => state);
    if (states.includes("failed")) return "A photo could not be loaded.";
    return states.includes("loading") ? "The photos are still loading." : null;
  }

  const node = el("section.viewer", { "aria-label": "Viewer" }, strip, stage.node, tools);
  return { node, show, addEarlier, keys, hindrance, shown: () => shown?.photo };
}
