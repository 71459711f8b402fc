// The sign-in form. It covers the work when a session ends, and the same person finds all as they left it.
import { byId } from "./dom.js";
import { clearMessages } from "./messages.js";
import { exchange } from "./transport.js";

const form = byId("sign-in").querySelector("form");
let present = null;
let waiting = null;

export const isSignedOut = () => !byId("sign-in").hidden;

/** Loads the page afresh, so that the next person sees nothing of this one's work. */
export function startAfresh() {
  sessionStorage.clear();
  byId("work").remove();
  history.replaceState(null, "", location.pathname);
  dispatchEvent(new Event("starting-afresh"));
  location.reload();
}

/** Takes note of who the server says is signed in, which another tab can change. False if that is someone else. */
export function notice(user) {
  present ??= user;
  const same = present.account === user.account && present.role === user.role;
  if (same) cover(false);
  else startAfresh();
  return same;
}

function cover(covered) {
  byId("sign-in").hidden = !covered;
  for (const id of ["work", "screens", "account"]) byId(id).hidden = covered;
}

/** Resolves when the person has signed in. */
export function signedInAgain() {
  waiting ??= new Promise((resolve) => {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    clearMessages();
    cover(true);
    byId("sign-in-reason").textContent = present
      ? "Your session has ended. Sign in to go on where you were."
      : "";
    form.account.value = present?.account ?? "";
    (present?.account ? form.password : form.account).focus();
    form.onsubmit = async (event) => {
      event.preventDefault();
      const user = await tryPassword();
      if (!user || !notice(user)) return;
      waiting = null;
      resolve();
    };
  });
  return waiting;
}

async function tryPassword() {
  const credentials = { name: form.account.value, password: form.password.value };
  if (!credentials.password) return null;
  form.password.value = byId("sign-in-error").textContent = "";
  try {
    return await exchange("POST", "api/session", credentials);
  } catch (error) {
    byId("sign-in-error").textContent = error.message;
    form.password.focus();
    return null;
  }
}
