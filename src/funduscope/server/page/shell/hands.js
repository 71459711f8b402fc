// A press of the mouse takes a tenth of a second, and is lost or lands elsewhere if the page moves under it.

const LONGEST_PRESS = 1500;
let released = Promise.resolve();

addEventListener(
  "pointerdown",
  () => {
    released = new Promise((resolve) => {
      const afterTheClick = () => setTimeout(resolve);
      addEventListener("pointerup", afterTheClick, { once: true, capture: true });
      setTimeout(resolve, LONGEST_PRESS); // a drag, or a list of choices that swallows the release
    });
  },
  { capture: true },
);

// The second half of a double click would press whatever the first half brought up.
addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest("button:not([data-repeats]), a")) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  { capture: true },
);

/** Resolves once no button of the mouse is down. */
export const handsOff = () => released;
