// Every screen, in the order of the header. `shell/router.js` says what a screen is.
import agreement from "./agreement.js";
import blind from "./blind.js";
import bulk from "./bulk.js";
import cameras from "./cameras.js";
import exports from "./exports.js";
import followUp from "./follow-up.js";
import outbox from "./outbox.js";
import patients from "./patients.js";
import photos from "./photos.js";
import quality from "./quality.js";
import review from "./review.js";

export const SCREENS = [
  photos,
  bulk,
  review,
  blind,
  patients,
  followUp,
  agreement,
  quality,
  cameras,
  outbox,
  exports,
];
