// Tells the pages while the node or the vault is away.

import type { World } from "./world.js";

const NODE_AWAY = "This zone's node is away. You can walk on, and nothing is lost.";
const VAULT_AWAY = "The island's vault is away. Trades and crossings wait for it, and nothing is lost.";

export function reportOutages(world: World): void {
  const { zone } = world;
  const away = { node: false, vault: false };
  const news = () => ({ c: "outage", text: away.node ? NODE_AWAY : away.vault ? VAULT_AWAY : "" }) as const;
  const note = (part: keyof typeof away, isAway: boolean) => {
    if (away[part] === isAway) return;
    away[part] = isAway;
    world.tell(news());
  };
  world.on("arrive", (visitor) => visitor.tell(news()));
  zone.gatekeeper.add({
    disconnected: () => {
      note("node", true);
      // The next connection is told if the vault is still away.
      note("vault", false);
    },
    resumed: () => note("node", false),
    "node-silent": () => note("node", true),
    "node-back": () => note("node", false),
    "vault-away": () => note("vault", true),
    "vault-back": () => note("vault", false),
  });
}
