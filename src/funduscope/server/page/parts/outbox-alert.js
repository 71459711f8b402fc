// Says on every screen that reports are stuck, since nobody opens the outbox while all seems well.
import { get } from "../shell/api.js";
import { el, setText } from "../shell/dom.js";
import { isSignedOut } from "../shell/sign-in.js";
import { count } from "../shell/words.js";

const EVERY = 30_000;

export function outboxAlert() {
  const link = el("a.tag.warning", { href: "#outbox", hidden: true });
  function show({ destinations }) {
    const stuck = destinations.reduce((sum, queue) => sum + queue.stuck, 0);
    setText(link, `${count(stuck, "report")} not sent`);
    link.hidden = stuck === 0;
  }
  async function look() {
    if (!isSignedOut()) await get("outbox", { limit: 0 }, { background: true }).then(show, () => {});
    setTimeout(look, EVERY);
  }
  look();
  return link;
}
