// Whom this zone holds, kept true from the requests, replies and events that pass.
//
// A player leaves in one of two ways: their own handoff or logout succeeds, or `lost` is called.

import { MeshError, isRefusal } from "./errors.js";
import type { LossReason } from "./gatekeeper.js";
import { fold } from "./names.js";
import { Player } from "./player.js";
import type { ClaimReply, EvictEvent, LoginReply, WorldRegisterReplyPlayers } from "./protocol.js";
import type { Outcome, Settle } from "./session.js";
import type { Zone } from "./zone.js";

const GRANTS = new Set(["login", "claim"]);
const DEPARTURES = new Set(["handoff", "handoff-party", "logout"]);
const COURSES = new Set(["wtl", "d", "d3"]);

interface Entry {
  player?: unknown;
  epoch?: unknown;
  state?: unknown;
  send?: unknown[] | null;
  ack?: unknown[] | null;
}

export interface Owner<State> extends Pick<Zone, "call"> {
  lost(player: Player<State>, reason: LossReason): void;
  /** Sends a logout that nobody awaits. */
  release(entry: object): void;
}

export class Holdings<State> {
  readonly players = new Map<string, Player<State>>();
  /** The epochs of those whom the node lists and we do not know. A repeated grant may explain them. */
  readonly #strangers = new Map<string, number>();
  readonly #loggingOut = new WeakSet<Player<State>>();
  /** The last trade or request with mail that has named each, until it or a later save has taken effect. */
  readonly #inDoubt = new WeakMap<Player<State>, symbol>();
  #grants = 0;

  constructor(private readonly owner: Owner<State>) {}

  /** Notes a request that has been queued, and gives what notes its outcome. */
  watch(command: string, fields: object): Settle {
    if (GRANTS.has(command)) {
      this.#grants++;
      return (outcome) => this.#granted(outcome);
    }
    const departs = DEPARTURES.has(command);
    const { players } = fields as { players?: unknown };
    const isTrade = command === "save" && Array.isArray(players) && players.length > 1;
    const named = (Array.isArray(players) ? players : [fields]).flatMap((entry: Entry | null) => {
      const player = this.players.get(String(entry?.player));
      if (!entry || !player || (entry.epoch ?? player.epoch) !== player.epoch) return [];
      // Or an eviction would write an older state over this one.
      if (entry.state !== undefined && (departs || command === "save")) player.state = entry.state as State;
      if (departs) player.departures++;
      if (isTrade || entry.send?.length || entry.ack?.length) this.#inDoubt.set(player, Symbol());
      if (command === "logout") this.#loggingOut.add(player);
      return [{ player, doubt: this.#inDoubt.get(player) }];
    });
    const course = COURSES.has(command) ? (JSON.parse(JSON.stringify(fields)) as object) : undefined;
    return (outcome) => {
      const notOurs = isRefusal(outcome, "not-yours") ? outcome.fields.players : undefined;
      for (const { player, doubt } of named) {
        if (departs) player.departures--;
        if (command === "logout") this.#loggingOut.delete(player);
        if (outcome instanceof MeshError) this.#review(player, notOurs?.includes(player.id));
        else if (departs) this.#forget(player);
        else if (course) player.course = [command, course];
        else if (command === "save" && this.#inDoubt.get(player) === doubt) this.#inDoubt.delete(player);
      }
    };
  }

  /** Brings a world's players in step with the node's list of them. */
  reconcile(world: string, listed: readonly WorldRegisterReplyPlayers[]): void {
    const epochs = new Map(listed.map(({ player, epoch }) => [player, epoch]));
    for (const player of this.#in(world)) {
      if (epochs.get(player.id) === player.epoch) epochs.delete(player.id);
      else this.#review(player, true);
    }
    for (const [player, epoch] of epochs) this.#strangers.set(player, epoch);
    this.#releaseStrangers();
  }

  evict({ player: id, epoch, reason, deadline }: EvictEvent): void {
    const player = this.players.get(id);
    if (player?.epoch !== epoch) return;
    if (deadline && !this.#loggingOut.has(player)) this.owner.release(this.farewell(player));
    this.#lose(player, reason);
  }

  /** For a logout of the library's own. The last save stands if mail or a trade is in doubt. */
  farewell(player: Player<State>): object {
    return this.#inDoubt.has(player) ? { player: player.id, epoch: player.epoch } : player.entry();
  }

  unregistered(world: string): void {
    for (const player of this.#in(world)) this.#lose(player, "unregistered");
  }

  closed(): void {
    for (const player of this.players.values()) this.#lose(player, "missing");
  }

  #in(world: string): Player<State>[] {
    const key = fold(world);
    return [...this.players.values()].filter((player) => fold(player.world) === key);
  }

  #granted(outcome: Outcome): void {
    this.#grants--;
    if (!(outcome instanceof MeshError)) {
      const player = new Player<State>(this.owner, outcome as unknown as LoginReply | ClaimReply);
      const earlier = this.players.get(player.id);
      if (earlier) this.#lose(earlier, "superseded");
      this.players.set(player.id, player);
      if (this.#strangers.get(player.id) === player.epoch) this.#strangers.delete(player.id);
    }
    this.#releaseStrangers();
  }

  #releaseStrangers(): void {
    if (this.#grants > 0) return;
    for (const [player, epoch] of this.#strangers) this.owner.release({ player, epoch });
    this.#strangers.clear();
  }

  #review(player: Player<State>, missing = false): void {
    player.missing ||= missing;
    if (player.missing && player.departures === 0) this.#lose(player, "missing");
  }

  #lose(player: Player<State>, reason: LossReason): void {
    if (player.gone) return;
    this.#forget(player);
    this.owner.lost(player, reason);
  }

  #forget(player: Player<State>): void {
    if (!player.gone) this.players.delete(player.id);
    player.gone = true;
  }
}
