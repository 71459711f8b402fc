// Sending one patient's photos, one after another. Where a file disagrees with the screen, the operator decides.
import { uploadPhoto } from "../../parts/files.js";
import { ownerName, patientName } from "../../parts/patient.js";
import { button } from "../../shell/controls.js";
import { choose } from "../../shell/dialog.js";
import { el, fill } from "../../shell/dom.js";
import { showProblem } from "../../shell/messages.js";
import { eyeName } from "../../shell/words.js";

const side = (eye) => eyeName(eye).toLowerCase();

/** Each of these resolves to the fields to send the photo again with, or to null to leave it out. */
function askWhose(file, fields, patient, { detail, question }) {
  const onScreen = `${patientName(patient)}${fields.eye ? `, ${side(fields.eye)}` : ""}`;
  const choices = [{ label: `File under ${onScreen}`, value: { ...fields, confirm: true } }];
  if (question.conflicts.includes("patient")) {
    choices.unshift({ label: `File under ${question.patient}, as the file says`, value: {} });
  } else if (question.conflicts.includes("eye")) {
    choices.unshift({
      label: `File as the ${side(question.eye)}, as the file says`,
      value: { ...fields, eye: question.eye },
    });
  }
  return choose(`Where does ${file.name} belong?`, detail, choices, "Leave it out");
}

function askWhen(file, fields, { detail, question }) {
  return choose(
    `When was ${file.name} taken?`,
    detail,
    [
      { label: `On ${question.date}, as the file says`, value: { ...fields, date: question.date } },
      { label: "Today", value: { ...fields, today: true } },
    ],
    "Leave it out",
  );
}

async function ask(file, fields, patient, answer) {
  const { conflicts } = answer.question;
  const settled = conflicts.some((conflict) => conflict !== "date")
    ? await askWhose(file, fields, patient, answer)
    : fields;
  // The server asks nothing more of a confirmed photo, so its day is settled now too.
  const dayIsOpen = conflicts.includes("date") && (settled === fields || settled?.confirm);
  return dayIsOpen ? askWhen(file, settled, answer) : settled;
}

/** `onReceipt(receipt)` is called for each photo that has joined today's exam. */
export function createUploads(today, onReceipt) {
  const node = el("ul.stack", { "aria-live": "polite" });
  let queue = Promise.resolve();
  let waiting = 0;

  async function deliver(file, fields) {
    try {
      return await uploadPhoto(file, { ...fields, ask: Boolean(fields.patient_number) });
    } catch (error) {
      if (!error.answer?.question) throw error;
      const decided = await ask(file, fields, today.patient, error.answer);
      if (!decided) throw new Error("You left it out.");
      return deliver(file, decided);
    }
  }

  /** Resolves to what must be said of the photo, if the screen does not show it. */
  async function outcomeOf(file, eye) {
    const receipt = await deliver(file, { patient_number: today.patient.number, eye });
    await today.refresh().catch(showProblem);
    const { id, assessment, unassigned } = receipt.exam;
    if (id !== today.exam?.id)
      return `${file.name} is not in this exam. ${unassigned ?? `It is under ${ownerName(assessment)}, ${assessment.date}.`}`;
    onReceipt(receipt);
    return receipt.duplicate
      ? `${file.name} is stored. It had reached the server before, and counts once.`
      : null;
  }

  function addOne(file, eye) {
    const line = el("li.box.spread", {}, `Grading ${file.name}…`);
    node.append(line);
    waiting += 1;
    queue = queue.then(async () => {
      const outcome = await outcomeOf(file, eye).catch(
        (error) => `${file.name} was not stored. ${error.message}`,
      );
      waiting -= 1;
      if (!outcome) return line.remove();
      line.classList.add("warning");
      fill(
        line,
        el("span", {}, outcome),
        button("Dismiss", () => line.remove(), "plain"),
      );
    });
  }

  async function add(files, eye) {
    let stated = { eye };
    if (eye && files.length > 1) {
      stated = await choose(
        `Are all ${files.length} photos of the ${side(eye)}?`,
        files.map(({ file }) => file.name).join(", "),
        [
          { label: "Take the eye from each file", value: { eye: null } },
          { label: `All are of the ${side(eye)}`, value: { eye } },
        ],
      );
    }
    if (!stated) return;
    if (waiting === 0) fill(node);
    for (const { file } of files) addOne(file, stated.eye);
  }

  return { node, add, isBusy: () => waiting > 0 };
}
