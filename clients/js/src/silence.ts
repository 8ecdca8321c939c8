// Telling the game of a frozen node, which ends no connection. To end it here would gain nothing, and
// could cost the players of a node that is only slow.

import { MeshError } from "./errors.js";
import type { Session } from "./session.js";

const PROBE_MS = 1_000;
/** A pause of this process itself can use up one. */
const SILENT_TICKS = 2;

export function watchForSilence(session: Session, tell: (event: "node-silent" | "node-back") => void): NodeJS.Timeout {
  /** For how many ticks the ping has been unanswered. */
  let waited: number | undefined;
  const tick = () => {
    if (waited !== undefined) {
      if (++waited === SILENT_TICKS) tell("node-silent");
    } else if (session.online) {
      waited = 0;
      session.post("ping", {}, "never", (outcome) => {
        if ((waited ?? 0) >= SILENT_TICKS && !(outcome instanceof MeshError)) tell("node-back");
        waited = undefined;
      });
    }
  };
  return setInterval(tick, PROBE_MS).unref();
}
