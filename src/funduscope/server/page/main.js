import { outboxAlert } from "./parts/outbox-alert.js";
import { SCREENS } from "./screens/index.js";
import { showAccount } from "./shell/account.js";
import { get } from "./shell/api.js";
import { clinic, loadClinic, mayActAs } from "./shell/clinic.js";
import { byId } from "./shell/dom.js";
import { showProblem } from "./shell/messages.js";
import { startRouter } from "./shell/router.js";
import { notice } from "./shell/sign-in.js";

const HEARTBEAT = 5000;

// Finds out that the server is gone or back, or that the session has ended, while nobody is at the page.
async function heartbeat() {
  await get("session", {}, { background: true }).then(notice, () => {});
  setTimeout(heartbeat, HEARTBEAT);
}

addEventListener("unhandledrejection", ({ reason }) => showProblem(reason));
// The browser would leave the page to show a dropped file.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());

await loadClinic();
notice(clinic.user);
showAccount();
byId("setup").textContent = `${clinic.status.model} · policy ${clinic.status.policy}`;
byId("setup").before(outboxAlert());
startRouter(SCREENS.filter(({ role }) => mayActAs(role)));
setTimeout(heartbeat, HEARTBEAT);
