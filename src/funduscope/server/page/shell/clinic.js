// What the server says once, when the page loads.
import { get } from "./api.js";

/** `user` is the answer of /api/session, and `status` that of /api/status. */
export const clinic = { user: null, status: null };

export async function loadClinic() {
  clinic.user = await get("session");
  clinic.status = await get("status");
}

/** Only for leaving out what would be refused: the server checks every request itself. */
export const mayActAs = (role) => clinic.user.acts_as.includes(role);
