// The table that sends each event to its handlers.

import type { MeshError } from "./errors.js";
import type { Player } from "./player.js";
import type { Events } from "./protocol.js";

/** Why a zone no longer holds a player, when it neither handed them off nor logged them out. */
export type LossReason = "kicked" | "superseded" | "missing" | "unregistered";

/** The node's events, and the library's own, by their `from`. */
export interface ZoneEvents<State = unknown> extends Events {
  /** Disconnect this player's client. */
  "player-lost": { from: "player-lost"; player: Player<State>; reason: LossReason };
  /** The world could not be registered again. Its players have been lost. */
  "world-lost": { from: "world-lost"; world: string; error: MeshError };
  disconnected: { from: "disconnected"; error: MeshError };
  /** Worlds, players and subscriptions are in step with the node again. */
  resumed: { from: "resumed" };
  /** The node has not answered for two seconds. `node-back` or `disconnected` follows. */
  "node-silent": { from: "node-silent" };
  "node-back": { from: "node-back" };
}

export type Handlers<State = unknown> = {
  [From in keyof ZoneEvents]?: (event: ZoneEvents<State>[From]) => unknown;
};

type AnyHandler = (event: unknown) => unknown;

/** Handlers by an event's `from`. Adding some never replaces others, so modules can share one. */
export class Gatekeeper<State = unknown> {
  readonly #handlers = new Map<string, readonly { run: AnyHandler }[]>();

  /** `onError` gets what a handler throws or rejects with, and failures that no caller awaits. */
  constructor(readonly onError: (error: unknown) => void = console.error) {}

  /** Adds these handlers behind the present ones. The function that it returns removes them. */
  add(handlers: Handlers<State>): () => void {
    const added = Object.entries(handlers).map(([from, run]) => ({ from, run: run as AnyHandler }));
    const present = (from: string) => this.#handlers.get(from) ?? [];
    for (const entry of added) this.#handlers.set(entry.from, [...present(entry.from), entry]);
    return () => {
      for (const entry of added) {
        this.#handlers.set(
          entry.from,
          present(entry.from).filter((other) => other !== entry),
        );
      }
    };
  }

  /** Calls each handler of the event in turn. It waits for none, and one that fails stops no other. */
  dispatch(event: ZoneEvents<State>[keyof ZoneEvents]): void {
    for (const { run } of this.#handlers.get(event.from) ?? []) {
      try {
        const result = run(event);
        if (result instanceof Promise) result.catch(this.onError);
      } catch (error) {
        this.onError(error);
      }
    }
  }
}
