// Shows the screen that the address names: `#review`, or `#review/12` with an argument.
//
// A screen's file exports `{ name, title, role, inMenu, create }`. `create()` runs once, when the screen is first
// shown, so what is typed there outlasts a visit to another. It gives `node`, the screen's element, and perhaps:
//   show(argument)   called on each arrival
//   hide()           called when another screen takes its place, and before signing out
//   refresh()        called every `refreshEvery` ms while it is shown; pass `background` to its requests
//   keys             what a key does while nobody is typing, by `KeyboardEvent.key`
//   drop(transfer)   takes the DataTransfer of what was dropped on it
import { menu } from "./controls.js";
import { byId, el, fill } from "./dom.js";
import { clearMessages, showProblem, withdrawProblem } from "./messages.js";
import { isSignedOut } from "./sign-in.js";

const USUAL_REFRESH = 5000;
const TYPING = "textarea, input:not([type=checkbox], [type=radio], [type=file])";
const made = new Map();
let shown = null;
let shownName = null;

function build(screen) {
  const view = screen.create();
  view.node.classList.add("screen");
  view.node.prepend(el("h1.unseen", {}, screen.title));
  byId("work").append(view.node);
  if (view.refresh) keepFresh(view);
  made.set(screen, view);
}

async function keepFresh(view) {
  let problem = null;
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, view.refreshEvery ?? USUAL_REFRESH));
    if (view !== shown || isSignedOut()) continue;
    try {
      await view.refresh();
      if (problem) withdrawProblem(problem);
      problem = null;
    } catch (error) {
      if (error.message !== problem?.message) showProblem(error);
      problem = error;
    }
  }
}

function route(screens) {
  const [name, argument] = location.hash.slice(1).split("/");
  const screen = screens.find((screen) => screen.name === name) ?? screens[0];
  if (!made.has(screen)) build(screen);
  if (shownName !== screen.name) leaveScreen();
  [shown, shownName] = [made.get(screen), screen.name];
  for (const view of made.values()) view.node.hidden = view !== shown;
  for (const link of byId("screens").querySelectorAll("a")) {
    link.setAttribute("aria-current", link.hash === `#${screen.name}` ? "page" : "false");
  }
  document.title = `${screen.title} · Funduscope`;
  clearMessages();
  shown.show?.(/^\d+$/.test(argument) ? Number(argument) : undefined);
}

/** Puts what a screen shows in the address, so that a reload shows it again. */
export function setArgument(name, argument) {
  if (shownName === name) history.replaceState(null, "", argument ? `#${name}/${argument}` : `#${name}`);
}

export const leaveScreen = () => shown?.hide?.();

const isCovered = () => isSignedOut() || document.querySelector("dialog[open]");

function onKey(event) {
  const { key, target } = event;
  if (!shown.keys || isCovered() || event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "Escape") return target.blur();
  const name = key.length === 1 ? key.toLowerCase() : key; // Caps Lock must not switch the keys off
  const choosing = target.matches("select") && key.startsWith("Arrow");
  if (target.matches(TYPING) || choosing || !Object.hasOwn(shown.keys, name)) return;
  event.preventDefault(); // or a list of choices would take the letter for one of its own
  shown.keys[name](event);
}

export function startRouter(screens) {
  const links = (list) => list.map(({ name, title }) => el("a", { href: `#${name}` }, title));
  const more = screens.filter(({ inMenu }) => inMenu);
  fill(
    byId("screens"),
    links(screens.filter(({ inMenu }) => !inMenu)),
    more.length > 0 && menu("More", links(more)),
  );
  addEventListener("hashchange", () => route(screens));
  addEventListener("keydown", onKey);
  addEventListener("drop", ({ dataTransfer }) => isCovered() || shown.drop?.(dataTransfer));
  route(screens);
}
