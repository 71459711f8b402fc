// Acuity, symptoms and the like. Each field is sent alone, in order, and says whether the server has it.
import { AVAILABILITY, HISTORY_TICKS, acuityText } from "../../parts/history.js";
import { send } from "../../shell/api.js";
import { field, named, select, textInput, tick } from "../../shell/controls.js";
import { el, setText } from "../../shell/dom.js";
import { showProblem, withdrawProblem } from "../../shell/messages.js";
import { eyeName } from "../../shell/words.js";

export function createHistoryForm(today) {
  const entries = [];
  let queue = Promise.resolve();
  let refused = null;

  /** `read(history)` is the control's value by the server, and `change(value)` the request that sets it. */
  function addEntry(control, name, read, change) {
    const property = control.type === "checkbox" ? "checked" : "value";
    const mark = el("span.mark", { role: "status" });
    const entry = { control, edited: false, sending: 0, refusal: null, save, draw };

    function draw() {
      const confirmed = today.exam ? read(today.exam.history) : "";
      const settled = !(entry.edited || entry.sending || entry.refusal);
      if (settled && control[property] !== confirmed) control[property] = confirmed;
      control.disabled = settled && today.exam?.state === "signed";
      control.setAttribute("aria-invalid", Boolean(entry.refusal));
      mark.dataset.saved = settled;
      setText(mark, entry.refusal ? "Not saved" : !settled ? "Not saved yet" : confirmed ? "Saved" : "");
    }

    async function deliver(value) {
      try {
        today.accept(
          await send("PATCH", `exams/${await today.ensure()}/history`, change(value), { repeat: true }),
        );
        if (entry.refusal) withdrawProblem(entry.refusal);
        entry.refusal = null;
      } catch (error) {
        const refusal = new Error(`${name} was not saved. ${error.message}`);
        // Text that was not understood stays to be corrected. All else goes back to what the server has.
        entry.refusal = error.status === 422 ? refusal : null;
        showProblem(refusal);
        refused = refusal;
      }
      entry.sending -= 1;
      draw();
    }

    function save() {
      if (!entry.edited) return;
      const value = control[property];
      entry.edited = false;
      entry.sending += 1;
      queue = queue.then(() => deliver(value));
    }

    control.oninput = () => {
      entry.edited = true;
      draw();
    };
    control.onchange = control.onblur = save;
    entries.push(entry);
    return mark;
  }

  function fieldsOf(eye) {
    const acuityName = `Acuity, ${eyeName(eye).toLowerCase()}`;
    const acuity = named(
      textInput({
        maxLength: 100,
        placeholder: "6/12, 0.5, HM",
        title: "Such as 6/12, 20/40, 0.5, logMAR 0.3, CF or HM",
      }),
      acuityName,
    );
    const availability = named(select(AVAILABILITY), `Access, ${eyeName(eye).toLowerCase()}`);
    const acuityMark = addEntry(
      acuity,
      acuityName,
      (history) => acuityText(history[eye]),
      (text) => ({ [eye]: { acuity: text.trim() || null } }),
    );
    const availabilityMark = addEntry(
      availability,
      eyeName(eye),
      (history) => history[eye].unavailable ?? "",
      (reason) => ({ [eye]: { unavailable: reason || null } }),
    );
    return el(
      "div.eye-fields",
      {},
      field("Acuity (1.0 is 6/6)", acuity),
      field("Access", availability),
      acuityMark,
      availabilityMark,
    );
  }

  const ticks = Object.entries(HISTORY_TICKS).map(([key, label]) => {
    const box = el("input", { type: "checkbox" });
    const mark = addEntry(
      box,
      label,
      (history) => history[key],
      (ticked) => ({ [key]: ticked }),
    );
    return el("div.spread", {}, tick(label, box), mark);
  });

  /** Resolves when the server has all that the fields show, and throws if it has refused any. */
  async function settle() {
    refused = null;
    do {
      for (const entry of entries) entry.save();
      await queue;
    } while (entries.some(({ edited, sending }) => edited || sending));
    const wrong = entries.find(({ refusal }) => refusal);
    wrong?.control.focus();
    if (wrong || refused) throw wrong?.refusal ?? refused;
  }

  return { fieldsOf, ticks, settle, draw: () => entries.forEach((entry) => entry.draw()) };
}
