// The corner of the header that names the user.
import { hasWaitingChanges, send } from "./api.js";
import { clinic } from "./clinic.js";
import { button, field, menu } from "./controls.js";
import { confirm, formDialog } from "./dialog.js";
import { byId, el, fill } from "./dom.js";
import { leaveScreen } from "./router.js";
import { startAfresh } from "./sign-in.js";

function warnOfLoss(event) {
  if (hasWaitingChanges()) event.preventDefault();
}
addEventListener("beforeunload", warnOfLoss);
addEventListener("starting-afresh", () => removeEventListener("beforeunload", warnOfLoss));

async function signOut() {
  const warning = "The server has not confirmed your last change. It may be lost if you sign out now.";
  if (hasWaitingChanges() && !(await confirm("Sign out?", warning, "Sign out"))) return;
  await leaveScreen();
  await send("DELETE", "session", undefined, { repeat: true });
  startAfresh();
}

async function changePassword() {
  const password = (autocomplete) =>
    el("input", { type: "password", required: true, maxLength: 1000, autocomplete });
  const [old, fresh, again] = ["current-password", "new-password", "new-password"].map(password);
  const changed = await formDialog({
    title: "Change your password",
    content: [
      field("Present password", old),
      field("New password", fresh),
      field("New password again", again),
      el("p.quiet", {}, "You will be signed out on every computer."),
    ],
    action: "Change password",
    async submit() {
      if (fresh.value !== again.value) throw new Error("The two new passwords differ.");
      await send("PUT", "session/password", { old: old.value, new: fresh.value });
      return true;
    },
  });
  if (changed) startAfresh();
}

export function showAccount() {
  const { account, role } = clinic.user;
  if (!account) return;
  fill(
    byId("account"),
    menu(
      el("bdi", {}, account),
      el("p.quiet", {}, `Role: ${role}`),
      button("Change password", changePassword, "plain"),
    ),
    button("Sign out", signOut, "plain"),
  );
}
