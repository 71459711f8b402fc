// Printing the letters that were signed on one day.
import { address, get, latestOnly } from "../../shell/api.js";
import { clinic } from "../../shell/clinic.js";
import { action, field, select } from "../../shell/controls.js";
import { el, setText } from "../../shell/dom.js";
import { count } from "../../shell/words.js";

const LETTERS = [
  { value: "patient", label: "Patients" },
  { value: "doctor", label: "Doctors" },
  { value: "both", label: "Both" },
];

export function createLetters() {
  const latest = latestOnly();
  const date = el("input", { type: "date", value: clinic.status.today });
  const letter = select(LETTERS);
  const summary = el("p.grows", { role: "status" });
  const print = el("a.button", { target: "_blank", hidden: true }, "Print letters");
  let chosenDay = null; // so that a page left open overnight moves on

  async function refresh(options) {
    const day = await latest(get("letters", { date: chosenDay }, options));
    if (!day) return;
    if (!chosenDay && document.activeElement !== date) date.value = day.date;
    const leftOut = [
      day.reopened > 0 && `${day.reopened} reopened`,
      day.disputed > 0 && `${day.disputed} disputed`,
      day.deceased > 0 && `${day.deceased} deceased`,
    ].filter(Boolean);
    setText(
      summary,
      `${count(day.letters, "signed exam")}.${leftOut.length ? ` Left out: ${leftOut.join(", ")}.` : ""}`,
    );
    Object.assign(print, {
      href: address("letters.pdf", { date: day.date, letter: letter.value }),
      hidden: day.letters === 0,
    });
  }

  date.min = "2000-01-01";
  date.onchange = letter.onchange = () => {
    print.hidden = true;
    if (!date.validity.valid) return; // a year that is half typed
    chosenDay = date.value;
    action(refresh)();
  };
  const node = el(
    "section.card.filters",
    { "aria-label": "Letters" },
    field("Letters signed on", date),
    field("For", letter),
    summary,
    print,
  );
  return { node, refresh };
}
