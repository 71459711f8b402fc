// Telling the server who sits at this station's camera, so that a photo without a name reaches that patient.
import { address, send } from "../../shell/api.js";

const REMINDER = 5000;

/** `atCamera()` gives what holds now. `onWarning` is given the server's warning, or null. */
export function createStation(atCamera, onWarning) {
  const path = `stations/${crypto.getRandomValues(new Uint32Array(2)).join("")}`;
  let queue = Promise.resolve();
  let due = 0;

  async function deliver() {
    due = 0;
    const { warning } = await send("PUT", path, atCamera(), { background: true });
    due = Date.now() + REMINDER;
    onWarning(warning);
  }

  /** One at a time, so that a late request cannot bring the last patient back. One that fails is due again. */
  const tell = () => (queue = queue.then(deliver).catch(() => {}));

  addEventListener("pagehide", () => {
    const headers = { "Content-Type": "application/json" };
    fetch(address(path), { method: "PUT", headers, body: "{}", keepalive: true }).catch(() => {});
  });

  return { tell, remind: () => Date.now() >= due && tell() };
}
