// What a new connection must be told again: the worlds with their settings, the channels and the watches.

import { MeshError } from "./errors.js";
import type { Packet } from "./frames.js";
import { parse, stringify } from "./json.js";
import { fold } from "./names.js";
import type { RecordWatchRequest, SubscribeRequest, WorldRegisterRequest } from "./protocol.js";
import type { Settle } from "./session.js";

/** In `world-update`, a `null` for any other setting leaves it as it is. */
const RESET_BY_NULL = new Set(["allow", "capacity", "copy_of", "link", "meta"]);

export class Standing {
  /** Both by their folded names. */
  readonly worlds = new Map<string, WorldRegisterRequest>();
  readonly channels = new Map<string, SubscribeRequest>();
  readonly watches = new Map<string, RecordWatchRequest>();
  readonly #registering = new Set<{ world: string }>();

  /** The worlds that the node has, or may be about to have, from this zone. */
  get worldNames(): Set<string> {
    return new Set([...this.worlds.values(), ...this.#registering].map(({ world }) => world));
  }

  /** Gives what notes the outcome of a request that has been queued. */
  watch(command: string, fields: object): Settle {
    const onSuccess = this.#effect(command, fields);
    const request = { world: (fields as WorldRegisterRequest).world };
    if (command === "world-register") this.#registering.add(request);
    return (outcome) => {
      this.#registering.delete(request);
      if (!(outcome instanceof MeshError)) onSuccess?.(outcome);
    };
  }

  /** Notes how far a channel or a watch has been read. */
  heard({ channel, prefix, seq }: Packet): void {
    if (typeof channel !== "string" || typeof seq !== "number") return;
    const subscription =
      typeof prefix === "string" ? this.watches.get(prefix) : (this.channels.get(channel) ?? this.channels.get(fold(channel)));
    if (subscription) subscription.after = seq;
  }

  #effect(command: string, fields: object): ((reply: Packet) => void) | undefined {
    const { channel, prefix } = fields as SubscribeRequest & RecordWatchRequest;
    switch (command) {
      case "world-register":
      case "world-update": {
        const changes = Object.entries(fields).filter(([name, value]) => value !== null || RESET_BY_NULL.has(name));
        const settings = parse(stringify(Object.fromEntries(changes))) as WorldRegisterRequest;
        return () => {
          const key = fold(settings.world);
          const before = command === "world-update" ? this.worlds.get(key) : undefined;
          // Coming back late, a zone must not take the name from whoever has it by then.
          this.worlds.set(key, { ...before, ...settings, replace: undefined });
        };
      }
      case "world-unregister":
        return () => this.worlds.delete(fold((fields as WorldRegisterRequest).world));
      case "subscribe":
        return ({ seq }) => this.channels.set(fold(channel), { channel, after: seq as number });
      case "unsubscribe":
        return () => this.channels.delete(fold(channel));
      case "record-watch":
        return ({ seq }) => this.watches.set(prefix, { prefix, after: seq as number });
      case "record-unwatch":
        return () => this.watches.delete(prefix);
      default:
        return undefined;
    }
  }
}
