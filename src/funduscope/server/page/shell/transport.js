// One exchange with the server, and the two ways in which it can fail.

const PATIENCE = 30_000;
const PATIENCE_FOR_UPLOADS = 300_000;
const PROXY_GOT_NO_ANSWER = [502, 504];

/** No whole answer came. The server may have acted all the same. */
export class Unanswered extends Error {
  message = "The server does not answer.";
  /** The page says so by itself, until it is over. */
  passing = true;
}

/** The server said no. `answer` is all that it said. */
class Refusal extends Error {
  constructor(status, answer) {
    super(answer?.detail ?? `The server failed (${status}).`);
    Object.assign(this, { status, answer });
  }
}

export async function exchange(method, url, body, background = false) {
  const isForm = body instanceof FormData;
  const headers = new Headers();
  if (body && !isForm) headers.set("Content-Type", "application/json");
  if (background) headers.set("X-Funduscope-Background", "1");
  const signal = AbortSignal.timeout(isForm ? PATIENCE_FOR_UPLOADS : PATIENCE);
  let response, answer;
  try {
    response = await fetch(url, { method, headers, signal, body: isForm ? body : JSON.stringify(body) });
    const hasJson = response.status !== 204 && response.headers.get("Content-Type")?.includes("json");
    answer = hasJson ? await response.json() : null;
  } catch {
    throw new Unanswered();
  }
  if (PROXY_GOT_NO_ANSWER.includes(response.status)) throw new Unanswered();
  if (!response.ok) throw new Refusal(response.status, answer);
  return answer;
}
