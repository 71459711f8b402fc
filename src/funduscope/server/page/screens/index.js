// Every screen, in the order of the header. `shell/router.js` says what a screen is.
import exports from "./exports.js";

export const SCREENS = [exports];
