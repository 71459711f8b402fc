// Making and changing elements. Text only ever enters the page as text nodes, never as HTML.

export const byId = (id) => document.getElementById(id);

const present = (children) =>
  children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

/** `el("a.quiet", { href }, "text")`. Names with a hyphen, and `role`, are attributes; the rest are properties. */
export function el(tagAndClasses, properties = {}, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (value == null) continue;
    if (name.includes("-") || name === "role") node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...present(children));
  return node;
}

export const fill = (node, ...children) => node.replaceChildren(...present(children));

/** Changes the text only if it differs, so that a screen reader does not say it again. */
export function setText(node, text) {
  if (node.textContent !== (text ?? "")) node.textContent = text ?? "";
}

const drawn = new WeakMap();
const controlsOf = (node) => [...node.querySelectorAll("a, button, input, select, textarea, summary")];

/** Fills `node` with `draw(value)`, unless it shows that value already. Keep fields that people type in outside it. */
export function redraw(node, value, draw) {
  const state = JSON.stringify(value ?? null);
  if (drawn.get(node) === state) return;
  drawn.set(node, state);
  const focused = controlsOf(node).indexOf(document.activeElement);
  fill(node, value == null ? null : draw(value));
  controlsOf(node)[focused]?.focus({ preventScroll: true });
}

/** Gives `parent` one child for each item, and touches only the children whose item came, went or changed. */
export function redrawList(parent, items, { key, draw, tag = "li" }) {
  const keys = items.map((item) => String(key(item)));
  const known = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  for (const [old, child] of known) if (!keys.includes(old)) child.remove();
  items.forEach((item, place) => {
    const child = known.get(keys[place]) ?? el(tag, { "data-key": keys[place] });
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
    redraw(child, item, draw);
  });
}
