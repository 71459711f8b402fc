// The black field that shows one photo, or two side by side, with one zoom for both.
import { el, fill } from "../shell/dom.js";

const LARGEST_ZOOM = 12;

export function createStage() {
  const node = el("div.stage");
  let view = { scale: 1, x: 0, y: 0 };

  function place(scale, x, y) {
    const { clientWidth = 0, clientHeight = 0 } = node.firstChild ?? {};
    const within = (shift, size) =>
      Math.max(-((scale - 1) * size) / 2, Math.min(((scale - 1) * size) / 2, shift));
    view = { scale, x: within(x, clientWidth), y: within(y, clientHeight) };
    node.style.setProperty("--view", `translate(${view.x}px, ${view.y}px) scale(${scale})`);
  }

  /** The point `aboutX, aboutY`, counted from the centre, stays where it is. */
  function zoom(factor, aboutX = 0, aboutY = 0) {
    const scale = Math.max(1, Math.min(LARGEST_ZOOM, view.scale * factor));
    const change = scale / view.scale;
    place(scale, aboutX + (view.x - aboutX) * change, aboutY + (view.y - aboutY) * change);
  }

  const pan = (x, y) => place(view.scale, view.x + x, view.y + y);

  node.onwheel = (event) => {
    event.preventDefault();
    const { left, top, width, height } = (event.target.closest(".pane") ?? node).getBoundingClientRect();
    zoom(event.deltaY < 0 ? 1.25 : 0.8, event.clientX - left - width / 2, event.clientY - top - height / 2);
  };
  node.addEventListener("pointermove", (event) => event.buttons && pan(event.movementX, event.movementY));

  /** Each pane is `{ label, caption, sheet, notice }`: `sheet` is zoomed, and `notice` stands in for a missing picture. */
  function show(panes) {
    fill(
      node,
      panes.map(({ label, caption, sheet, notice }) =>
        el(
          "div.pane",
          {},
          el("div.sheet", {}, sheet),
          notice && el("div.notice", {}, notice),
          el(
            "div.corner",
            {},
            el("p.label", {}, label),
            caption?.map((line) => el("p", {}, line)),
          ),
        ),
      ),
    );
  }

  return { node, show, zoom, pan, reset: () => place(1, 0, 0) };
}
