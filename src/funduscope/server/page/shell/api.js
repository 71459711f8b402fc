// Requests to the server. Paths are those of the API without `api/`.
import { handsOff } from "./hands.js";
import { showConnection } from "./messages.js";
import { signedInAgain } from "./sign-in.js";
import { Unanswered, exchange } from "./transport.js";

const PAUSE = 1000;
let waitingChanges = 0;
let repeating = 0;

export function address(path, query = {}) {
  const stated = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return `api/${path}${stated.length ? `?${new URLSearchParams(stated)}` : ""}`;
}

async function once(method, url, body, background) {
  try {
    const answer = await exchange(method, url, body, background);
    showConnection(true);
    return answer;
  } catch (error) {
    showConnection(!(error instanceof Unanswered), repeating);
    if (error.status !== 401) throw error;
    await signedInAgain();
    return once(method, url, body, background);
  } finally {
    await handsOff();
  }
}

async function untilAnswered(attempt) {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Unanswered)) throw error;
      await new Promise((resolve) => setTimeout(resolve, PAUSE));
    }
  }
}

/**
 * Reads, and waits for the server if it is away.
 * A `background` request is one that the page makes by itself: it is tried once, and keeps no session alive.
 */
export function get(path, query = {}, { background = false } = {}) {
  const attempt = () => once("GET", address(path, query), undefined, background);
  return background ? attempt() : untilAnswered(attempt);
}

/**
 * Makes a change. `body` is an object or a FormData.
 * With `repeat`, for a change that does no harm twice, it is sent until the server answers.
 * Without it, no answer is an error that says just that.
 */
export async function send(method, path, body, { repeat = false, background = false } = {}) {
  const attempt = () => once(method, address(path), body, background);
  if (background) return attempt();
  waitingChanges += 1;
  if (repeat) repeating += 1;
  try {
    return await (repeat ? untilAnswered(attempt) : attempt());
  } catch (error) {
    if (!(error instanceof Unanswered)) throw error;
    throw new Error("No answer came, so this may or may not have been done. Look before you try again.");
  } finally {
    waitingChanges -= 1;
    if (repeat) repeating -= 1;
  }
}

/** Asks something by POST that changes nothing. */
export const ask = (path, body) => untilAnswered(() => once("POST", address(path), body, false));

export const hasWaitingChanges = () => waitingChanges > 0;

/** Gives a function that drops late replies: of calls to it, only the latest resolves to more than undefined. */
export function latestOnly() {
  let latest = null;
  return async (request) => {
    latest = request;
    await request.catch(() => {});
    return latest === request ? request : undefined;
  };
}
