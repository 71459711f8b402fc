// One photo, with zoom, a red-free view and layers.
import { $, capital, el } from "./common.js";

const LESIONS = { microaneurysms: "#00ffff", haemorrhages: "#4678ff", hard_exudates: "#6eff3c", soft_exudates: "#ff6eff" };
const LAYERS = { ...LESIONS, vessels: "#c8c8c8", evidence: "#ffffff66" };
const switches = {};
let photoId = null;
let view = { scale: 1, x: 0, y: 0 };

function place(scale, x, y) {
  const reach = (size) => ((scale - 1) * size) / 2;
  const within = (value, limit) => Math.max(-limit, Math.min(limit, value));
  view = { scale, x: within(x, reach($("stage").clientWidth)), y: within(y, reach($("stage").clientHeight)) };
  $("sheet").style.transform = `translate(${view.x}px, ${view.y}px) scale(${scale})`;
}

export function zoom(factor, aboutX = 0, aboutY = 0) {
  const scale = Math.max(1, Math.min(12, view.scale * factor));
  const change = scale / view.scale;
  place(scale, aboutX + (view.x - aboutX) * change, aboutY + (view.y - aboutY) * change);
}

export const pan = (x, y) => place(view.scale, view.x + x, view.y + y);

function drawLayers() {
  const layers = Object.keys(LAYERS).filter((name) => photoId && switches[name].checked).map((name) => {
    const layer = el("div");
    Object.assign(layer.style, { background: LAYERS[name], maskImage: `url(api/photos/${photoId}/layers/${name}.png)` });
    return layer;
  });
  $("sheet").replaceChildren($("photo"), ...layers);
}

export function toggleLesions() {
  const on = !switches.microaneurysms.checked;
  for (const name in LESIONS) switches[name].checked = on;
  drawLayers();
}

export function show(id) {
  if (id === photoId) return;
  photoId = id;
  // A fresh element, so that the last patient's photo never lingers while this one loads.
  const photo = el("img", { id: "photo", className: $("photo").className, alt: "", draggable: false });
  if (id) photo.src = `api/photos/${id}/picture`;
  $("photo").replaceWith(photo);
  place(1, 0, 0);
  drawLayers();
}

for (const [name, colour] of Object.entries(LAYERS)) {
  switches[name] = el("input", { type: "checkbox", onchange: drawLayers });
  $("layers").append(el("label", {}, switches[name], el("i", { style: `background: ${colour}` }), capital(name.replace("_", " "))));
}
$("red-free-on").onchange = ({ target }) => $("photo").classList.toggle("red-free", target.checked);
$("zoom-in").onclick = () => zoom(1.5);
$("zoom-out").onclick = () => zoom(1 / 1.5);
$("stage").onwheel = (event) => {
  event.preventDefault();
  const { left, top, width, height } = $("stage").getBoundingClientRect();
  zoom(event.deltaY < 0 ? 1.25 : 0.8, event.clientX - left - width / 2, event.clientY - top - height / 2);
};
$("stage").onpointermove = (event) => event.buttons && pan(event.movementX, event.movementY);
