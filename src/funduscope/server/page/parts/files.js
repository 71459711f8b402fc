// Getting files from a person, and sending one.
import { send } from "../shell/api.js";
import { el } from "../shell/dom.js";
import { stationFields } from "./station-names.js";

/** A button that opens the system's list of files, or of folders. */
export function fileButton({ text, name = text, folder = false, onFiles }) {
  const input = el("input.unseen", {
    type: "file",
    multiple: true,
    webkitdirectory: folder,
    "aria-label": name,
  });
  input.onchange = () => {
    const files = [...input.files].map((file) => ({ file, path: file.webkitRelativePath }));
    input.value = ""; // or the same file could not be chosen again
    onFiles(files);
  };
  return el("label.button", {}, input, text);
}

async function filesUnder(entry) {
  const answerOf = (ask) => new Promise(ask);
  if (entry.isFile) return [{ file: await answerOf(entry.file.bind(entry)), path: entry.fullPath.slice(1) }];
  const reader = entry.createReader();
  const found = [];
  for (;;) {
    const entries = await answerOf(reader.readEntries.bind(reader)); // a hundred at a time
    if (entries.length === 0) return found;
    for (const inner of entries) found.push(...(await filesUnder(inner)));
  }
}

/** Each `{ file, path }` that was dropped, with those inside folders. Call it during the drop. */
export async function droppedFiles(transfer) {
  const items = [...transfer.items].filter(({ kind }) => kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesUnder(entry) : [{ file: item.getAsFile(), path: "" }];
  });
  return (await Promise.all(found)).flat();
}

/** Resolves to the receipt. The server stores the same bytes only once, so this can be repeated. */
export async function uploadPhoto(file, fields) {
  // Read first: to `fetch`, a file that has gone from the card looks like a server that does not answer.
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error("This computer cannot read the file.");
  });
  const form = new FormData();
  form.append("photo", new Blob([bytes]), file.name);
  for (const [name, value] of Object.entries({ ...stationFields(), ...fields }))
    if (value) form.append(name, value);
  return send("POST", "photos", form, { repeat: true });
}
