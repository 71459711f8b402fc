// Taking the clinic's data out.
import { address } from "../shell/api.js";
import { el } from "../shell/dom.js";
import { table } from "../shell/table.js";

const EXPORTS = [
  {
    file: "blind-labels.zip",
    holds: "Blind grades with their photos, as a set to evaluate or calibrate the model with",
  },
  { file: "labels.zip", holds: "Signed grades with their photos, as a set to train on" },
  { file: "patients.csv", holds: "Every patient's record" },
  { file: "exams.csv", holds: "Every exam, with its patient and decision" },
  { file: "photos.csv", holds: "Every photo, with the model's answer" },
  { file: "signatures.csv", holds: "Every signed version" },
  { file: "readings.csv", holds: "Every grader's reading, blind or signed" },
  { file: "referrals.csv", holds: "Every step and outcome of a referral" },
  { file: "audit.csv", holds: "Who did what, and when" },
];

function create() {
  const files = table({
    label: "Exports",
    key: ({ file }) => file,
    columns: [
      {
        title: "File",
        cell: ({ file }) => el("a", { href: address(`export/${file}`), download: file }, file),
      },
      { title: "Holds", cell: ({ holds }) => holds },
    ],
  });
  files.show(EXPORTS);
  const card = el(
    "section.card.stack",
    {},
    el("h2", {}, "Export"),
    el("p.quiet", {}, "These files hold patients' data. Each download is noted in the audit trail."),
    files.node,
    el("p", {}, el("a", { href: "openapi.json" }, "The API's description")),
  );
  return { node: el("div.page", {}, card) };
}

export default { name: "export", title: "Export", role: "administrator", inMenu: true, create };
