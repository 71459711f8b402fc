// Each camera: its name, whether it is validated, and its own calibration.
import { fileButton } from "../parts/files.js";
import { setStationNames, stationNames } from "../parts/station-names.js";
import { get, send } from "../shell/api.js";
import { mayActAs } from "../shell/clinic.js";
import { action, button, field, named, textInput } from "../shell/controls.js";
import { choose, confirm, formDialog } from "../shell/dialog.js";
import { el, fill } from "../shell/dom.js";
import { showNews } from "../shell/messages.js";
import { table } from "../shell/table.js";
import { day, localTime } from "../shell/words.js";
import { accuracyTable, createPreview } from "./cameras/preview.js";

const nameOf = ({ site, camera }) => `${camera ?? "the unnamed camera"}${site ? ` at ${site}` : ""}`;

function suggesting(list, value) {
  const input = textInput({ value: value ?? "" });
  input.setAttribute("list", `known-${list}`);
  return input;
}

function askForNames(row) {
  const [site, camera] = [suggesting("site", row.site), suggesting("camera", row.camera)];
  const [first, last] = [row.first, row.last].map((value) =>
    el("input", { type: "date", value, required: true }),
  );
  return formDialog({
    title: `Name the photos of ${nameOf(row)}`,
    content: [
      el("div.fields", {}, field("Site", site), field("Camera", camera)),
      el("div.fields", {}, field("Exams from", first), field("To", last)),
      el(
        "p.quiet",
        {},
        "This names stored photos, and changes no result. New ones are named by their files, or by the computer that sends them.",
      ),
    ],
    action: "Save",
    submit: () =>
      send("POST", "cameras/names", {
        site: row.site,
        camera: row.camera,
        new_site: site.value.trim() || null,
        new_camera: camera.value.trim() || null,
        first: first.value,
        last: last.value,
      }),
  });
}

function showFigures(camera, { has_calibration, figures }) {
  const side = has_calibration ? "The fitted calibration" : "The model's own calibration";
  return choose(`Check of ${camera}`, accuracyTable({ [side]: figures }), [], "Close");
}

function createStation() {
  const [site, camera] = ["site", "camera"].map((name) => suggesting(name, stationNames()[name]));
  const save = button("Save", () => {
    setStationNames({ site: site.value.trim(), camera: camera.value.trim() });
    showNews("Saved for the photos that this browser sends from now on.");
  });
  return el(
    "section.card.stack",
    { "aria-label": "This computer" },
    el("h2", {}, "This computer"),
    el(
      "div.filters",
      {},
      field("Site", site),
      field("Camera", camera),
      save,
      el(
        "p.quiet.grows",
        {},
        "Photos sent from this browser get this site, and this camera unless their file names one.",
      ),
    ),
  );
}

function create() {
  const isAdministrator = mayActAs("administrator");
  const preview = createPreview(draw);
  const known = {
    site: el("datalist", { id: "known-site" }),
    camera: el("datalist", { id: "known-camera" }),
  };

  async function startPreview(path, body) {
    await send("POST", path, body);
    await preview.refresh();
    preview.node.scrollIntoView({ block: "nearest" });
  }

  function tryModel([{ file }]) {
    const form = new FormData();
    form.append("model", file);
    return startPreview("cameras/preview/model", form);
  }

  async function rename(row) {
    const cameras = await askForNames(row);
    if (cameras) draw(cameras);
  }

  async function remove({ camera, check }) {
    const effect = `${camera} will count as not validated, and its next photos get the model's own calibration. No stored result changes.`;
    if (
      !(await confirm(
        `Remove the ${check.has_calibration ? "calibration" : "check"} of ${camera}?`,
        effect,
        "Remove",
        "danger",
      ))
    )
      return;
    draw(await send("DELETE", `cameras/checks/${check.id}`));
    await preview.refresh();
    showNews(`${camera} has the model's own calibration, and is not validated.`);
  }

  const act = (text, run, row) =>
    named(
      button(text, () => run(row), "small"),
      `${text}: ${nameOf(row)}`,
    );
  const actions = (row) =>
    el(
      "span.row.unbroken",
      {},
      act("Name", rename, row),
      row.camera && act("Check", ({ camera }) => startPreview("cameras/preview", { camera }), row),
      row.check && act("Remove", remove, row),
    );
  const standing = ({ camera, validated, standing, check }) => [
    el(validated ? "p" : "p.box.warning", {}, standing),
    check &&
      el(
        "p.quiet",
        {},
        "Checked by ",
        el("bdi", {}, check.who),
        `, ${localTime(check.time)}. `,
        named(
          button("Figures", () => showFigures(camera, check), "plain"),
          `Figures: ${camera}`,
        ),
      ),
  ];
  const lines = table({
    label: "Cameras",
    key: ({ site, camera }) => JSON.stringify([site, camera]),
    empty: "No photo has come yet.",
    columns: [
      {
        title: "Camera",
        cell: ({ camera, site }) => [
          el("bdi", {}, camera ?? "Not named"),
          el("bdi.quiet", {}, site ?? "Site not named"),
        ],
      },
      {
        title: "Exams",
        numeric: true,
        cell: ({ exams, last }) => [String(exams), el("span.quiet.unwrapped", {}, "to ", day(last))],
      },
      { title: "Read blind", numeric: true, cell: ({ blind_graded }) => String(blind_graded) },
      { title: "With the model in use", cell: standing },
      ...(isAdministrator ? [{ title: "Change", cell: actions }] : []),
    ],
  });

  function draw({ cameras }) {
    lines.show(cameras);
    for (const [name, list] of Object.entries(known)) {
      fill(
        list,
        [...new Set(cameras.map((row) => row[name]))].filter(Boolean).map((value) => el("option", { value })),
      );
    }
  }

  const card = el(
    "section.card.stack",
    {},
    el(
      "div.spread",
      {},
      el("h2", {}, "Cameras"),
      isAdministrator && fileButton({ text: "Try a new model", onFiles: action(tryModel) }),
    ),
    lines.node,
  );
  return {
    node: el("div.page", {}, card, preview.node, createStation(), Object.values(known)),
    show: () => Promise.all([get("cameras").then(draw), isAdministrator && preview.refresh()]),
    refresh: async () => preview.isWorking() && preview.refresh({ background: true }),
    refreshEvery: 1000,
  };
}

export default { name: "cameras", title: "Cameras", role: "operator", inMenu: true, create };
