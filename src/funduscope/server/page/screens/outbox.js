// Signed reports that the archive or the health record has not confirmed, and why.
import { ownerName, recordLink } from "../parts/patient.js";
import { get, send } from "../shell/api.js";
import { mayActAs } from "../shell/clinic.js";
import { button, field, named } from "../shell/controls.js";
import { confirm, formDialog } from "../shell/dialog.js";
import { el, redraw } from "../shell/dom.js";
import { showNews } from "../shell/messages.js";
import { table } from "../shell/table.js";
import { count, day, localTime } from "../shell/words.js";

function stateOf({ problem, hold, failures, next_try }) {
  if (!problem) return "On its way.";
  if (hold) return [el("b", {}, "Held. "), problem];
  const next = next_try ? `Next try: ${localTime(next_try)}.` : "Trying again.";
  return [problem, el("p.quiet", {}, `${count(failures, "failure")}. ${next}`)];
}

function summaryOf({ address, unsent, stuck, sent, last_sent, deliveries }) {
  const last = last_sent ? `, the last at ${localTime(last_sent)}` : "";
  return [
    el("p.quiet", {}, address ?? "Not set", ` · ${count(sent, "report")} sent${last}`),
    stuck > 0 &&
      el(
        "p.box.warning",
        {},
        `Stuck: ${stuck} of ${count(unsent, "unsent report")}. None is dropped unless you give it up.`,
      ),
    deliveries.length < unsent && el("p.quiet", {}, `${deliveries.length} of ${unsent} are shown.`),
  ];
}

/** One destination. `refresh` loads the whole screen again. */
function createQueue({ kind, title }, refresh) {
  const isAdministrator = mayActAs("administrator");
  let queue;

  async function act(path, done, body) {
    const { reports } = await send("POST", `outbox/${kind}/${path}`, body, { repeat: true });
    await refresh();
    showNews(`${done}: ${count(reports, "report")}.`);
    return true;
  }

  async function release() {
    const question = `Send ${count(queue.to_release, "held report")} to ${queue.address}?`;
    if (await confirm("Release the held reports?", question, "Send them")) await act("release", "Released");
  }

  function queueEarlier() {
    const since = el("input", { type: "date", required: true, min: "2000-01-01" });
    return formDialog({
      title: "Send earlier reports",
      content: [
        el(
          "p",
          {},
          `Every report signed on this day or later goes to ${queue.address}, even if it was sent before.`,
        ),
        field("Signed since", since),
      ],
      action: "Send them",
      submit: () => act("queue", "Queued", { since: since.value }),
    });
  }

  async function giveUp({ id, patient }) {
    const warning = `The ${title.toLowerCase()} will not get this report of patient ${patient}. Pass it on in another way.`;
    if (!(await confirm("Give up sending?", warning, "Give up", "danger"))) return;
    await send("DELETE", `outbox/${kind}/${id}`);
    await refresh();
  }

  const actionsOf = (line) =>
    line.problem &&
    el(
      "div.row",
      {},
      !line.hold &&
        named(
          button("Try now", () => act(`${line.id}/retry`, "Trying again"), "small"),
          `Try now: ${line.patient}`,
        ),
      isAdministrator &&
        named(
          button("Give up", () => giveUp(line), "small"),
          `Give up: ${line.patient}`,
        ),
    );
  const lines = table({
    label: `Unsent reports: ${title}`,
    key: ({ id }) => id,
    empty: "Nothing is waiting.",
    columns: [
      { title: "Patient", cell: (line) => recordLink(line.patient_number, ownerName(line)) },
      {
        title: "Exam",
        cell: ({ date, version }) => [day(date), version > 1 && el("p.quiet", {}, `Version ${version}`)],
      },
      { title: "State", cell: stateOf },
      { title: "Do", cell: actionsOf },
    ],
  });
  const summary = el("div.stack");
  const retryAll = button("Try all now", () => act("retry", "Trying again"), "primary");
  const releaseAll = button("Release held reports", release);
  const earlier = button("Send earlier reports", queueEarlier);
  const head = el("div.spread", {}, el("h2", {}, title), el("div.row", {}, earlier, releaseAll, retryAll));
  return {
    node: el("section.card.stack", { "aria-label": title }, head, summary, lines.node),
    show(latest) {
      queue = latest;
      retryAll.hidden = !queue.deliveries.some(({ problem, hold }) => problem && !hold);
      releaseAll.hidden = !(isAdministrator && queue.to_release > 0);
      earlier.hidden = !(isAdministrator && queue.address);
      redraw(summary, queue, summaryOf);
      lines.show(queue.deliveries);
    },
  };
}

function create() {
  const queues = new Map();
  const unset = el(
    "section.card.stack",
    { hidden: true },
    el("h2", {}, "Outbox"),
    el("p", {}, "No destination is set, so no report leaves this computer."),
    el("p.quiet", {}, "To send signed reports, start the server with --send-dicom or --send-fhir."),
  );
  const cards = el("div.stack", {}, unset);

  async function refresh(options) {
    const { destinations } = await get("outbox", {}, options);
    unset.hidden = destinations.length > 0;
    for (const queue of destinations) {
      if (!queues.has(queue.kind)) {
        queues.set(queue.kind, createQueue(queue, refresh));
        cards.append(queues.get(queue.kind).node);
      }
      queues.get(queue.kind).show(queue);
    }
    for (const [kind, { node }] of queues) node.hidden = !destinations.some((queue) => queue.kind === kind);
  }

  return {
    node: el("div.page", {}, cards),
    show: () => refresh(),
    refresh: () => refresh({ background: true }),
    refreshEvery: 2000,
  };
}

export default { name: "outbox", title: "Outbox", role: "operator", inMenu: true, create };
