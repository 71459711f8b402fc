// Moving a photo and taking it out, wherever it is seen.
//
// A photo here is `{ id, file, eye }`. Each function says what the server did, and resolves to whether it did.
import { address, send } from "../shell/api.js";
import { clinic } from "../shell/clinic.js";
import { field, select } from "../shell/controls.js";
import { formDialog } from "../shell/dialog.js";
import { el } from "../shell/dom.js";
import { showNews } from "../shell/messages.js";
import { eyeName } from "../shell/words.js";
import { createPatientPicker } from "./patient-finder.js";
import { ownerName } from "./patient.js";

export const EYES = ["right", "left"];

export const briefly = ({ id, result }) => ({ id, file: result.path, eye: result.eye });

export function thumbnail({ id, file }) {
  const image = el("img.thumbnail", {
    src: address(`photos/${id}/picture`, { size: 320 }),
    alt: file,
    loading: "lazy",
    draggable: false,
  });
  image.onerror = () => image.replaceWith(el("span.thumbnail", {}, "No picture"));
  return image;
}

const preview = (photo) => el("div.row", {}, thumbnail(photo), el("bdi", {}, photo.file));

export async function filePhoto(photo, owner) {
  const exam = await send("PUT", `photos/${photo.id}/owner`, owner, { repeat: true });
  const { eye } = exam.photos.find(({ id }) => id === photo.id)?.result ?? owner;
  showNews(
    `${photo.file} is now under ${ownerName(exam.assessment)}, ${exam.assessment.date}: ${eyeName(eye).toLowerCase()}.`,
  );
  return true;
}

/** The dialog begins with `patient`, if one is given. */
export function movePhoto(photo, patient) {
  const picker = createPatientPicker({ label: "File it under", patient });
  const eyes = EYES.map((value) => ({ value, label: eyeName(value) }));
  const eye = select([{ label: "Choose the eye" }, ...eyes], { required: true, value: photo.eye ?? "" });
  const date = el("input", { type: "date", max: clinic.status.today });
  return formDialog({
    title: "Move the photo",
    content: [
      preview(photo),
      picker.node,
      el("div.fields", {}, field("Eye", eye), field("Day taken, if the file has it wrong", date)),
    ],
    action: "Move",
    submit() {
      if (!picker.chosen()) throw new Error("Find or register the patient first.");
      return filePhoto(photo, {
        patient_number: picker.chosen().number,
        eye: eye.value,
        date: date.value || undefined,
      });
    },
  });
}

export function takeOutPhoto(photo) {
  return formDialog({
    title: "Take the photo out?",
    content: [preview(photo), el("p", {}, "If you know whose photo it is, move it instead.")],
    action: "Take out",
    kind: "danger",
    async submit() {
      showNews((await send("DELETE", `photos/${photo.id}`)).detail);
      return true;
    },
  });
}
