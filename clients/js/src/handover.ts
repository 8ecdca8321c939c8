// The old zone's half of a new build: handing every player to the world's own name.

import { setTimeout as sleep } from "node:timers/promises";

import { Refusal } from "./errors.js";
import type { Holdings } from "./holdings.js";
import { fold } from "./names.js";
import type { Player } from "./player.js";
import type { HandoffReply } from "./protocol.js";
import type { Zone } from "./zone.js";

/** Sends a player's client to the successor. */
export type Redirect<State> = (player: Player<State>, boarding: HandoffReply) => unknown;

/** How often it looks for players who have come, or whose commit has ended. */
const LOOK_MS = 20;
/** The pause after a refusal, as while the successor is away. */
const RETRY_MS = 250;

/**
 * Ends once nobody is left, and `mayCome` says that nobody is on their way here.
 * @internal
 */
export async function handOver<State>(
  zone: Pick<Zone, "call">,
  holdings: Holdings<State>,
  world: string,
  redirect: Redirect<State>,
  mayCome: () => boolean,
  report: (error: unknown) => void,
): Promise<void> {
  const underway = new Set<Player<State>>();
  // For as long as it runs anyway, the game has time to undo a refused exchange, and to save them.
  const mustWait = (player: Player<State>) => holdings.awaitsExchange(player) || (holdings.isInDoubt(player) && mayCome());
  const move = async (player: Player<State>) => {
    underway.add(player);
    const boarding = await zone.call("handoff", { ...holdings.farewell(player), world }).catch(async (error: unknown) => {
      if (!(error instanceof Refusal)) report(error);
      await sleep(RETRY_MS);
    });
    try {
      if (boarding) await redirect(player, boarding);
    } finally {
      underway.delete(player);
    }
  };
  for (;;) {
    const left = [...holdings.players.values()].filter((player) => fold(player.world) === fold(world));
    if (left.length + underway.size === 0 && !mayCome()) return;
    for (const player of left) if (player.status === "held" && !mustWait(player) && !underway.has(player)) move(player).catch(report);
    await sleep(LOOK_MS);
  }
}
