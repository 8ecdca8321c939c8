// Whom this zone holds, kept true from the requests, replies and events that pass.
//
// A player leaves in one of two ways: their own handoff or logout succeeds, or `lost` is called.
// No state of theirs is sent while a commit of theirs is undecided, since it fits only one outcome.
// Nor do they leave with a state that counts on an undecided or refused trade.

import { isDeepStrictEqual } from "node:util";

import { MeshError, Refusal, isRefusal } from "./errors.js";
import type { LossReason } from "./gatekeeper.js";
import { parse, stringify } from "./json.js";
import { fold } from "./names.js";
import { Player } from "./player.js";
import type { ClaimReply, EvictEvent, LoginReply, SaveRequestPlayers, WorldRegisterReplyPlayers } from "./protocol.js";
import type { Outcome, Settle } from "./session.js";
import type { Zone } from "./zone.js";

const GRANTS = new Set(["login", "claim"]);
const DEPARTURES = new Set(["handoff", "handoff-party", "logout"]);
const WRITES = new Set([...DEPARTURES, "save", "commit"]);
const COURSES = new Set(["wtl", "d", "d3"]);

interface Entry {
  player?: unknown;
  epoch?: unknown;
  state?: unknown;
  send?: unknown[] | null;
  ack?: unknown[] | null;
}

const isTrade = (command: string, { players }: { players?: unknown }) =>
  command === "save" && Array.isArray(players) && players.length > 1;
const hasMail = ({ send, ack }: Entry) => Boolean(send?.length || ack?.length);
const bare = ({ id, epoch }: Pick<Player, "id" | "epoch">) => ({ player: id, epoch });
const disowns = (error: MeshError, id: string) => isRefusal(error, "not-yours") && Boolean(error.fields.players?.includes(id));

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
  /** The last exchange that has named each, until it or a later save has taken effect. */
  readonly #inDoubt = new WeakMap<Player<State>, symbol>();
  /** The departures that wait for an exchange. A player has one at most. */
  readonly #deferred: { party: Player<State>[]; resume: () => void }[] = [];
  #grants = 0;

  constructor(private readonly owner: Owner<State>) {}

  /** Gives the fields that a request may be sent with now, or throws `busy`. */
  screen(command: string, fields: object): object {
    const named = WRITES.has(command) ? this.#named(fields) : [];
    // A commit also waits for a trade or a departure: if its refusal is lost, its repeat could land behind the commit.
    const frozen = named.find(
      ({ player, entry }) =>
        player.committing || (command === "commit" && player.trades + player.departures > 0) || this.#wouldSplit(command, player, entry),
    );
    if (!frozen) return fields;
    if (command === "logout" && !hasMail(frozen.entry)) return bare(frozen.player);
    this.#noteExchange(command, fields);
    throw new Refusal("busy", `player ${frozen.player.id} has a commit, trade or handoff that is undecided, or refused and not undone`);
  }

  /** Whether this is a departure that must wait for a trade or mail. If so, `resume` is to make it anew. */
  defer(command: string, fields: object, resume: () => void): boolean {
    const named = DEPARTURES.has(command) ? this.#named(fields) : [];
    const party = named.filter(({ entry }) => entry.state !== undefined).map(({ player }) => player);
    if (!party.some((player) => this.awaitsExchange(player))) return false;
    for (const player of party) player.departures++;
    this.#deferred.push({ party, resume });
    return true;
  }

  /** Notes a request that has been queued, and gives what notes its outcome. */
  watch(command: string, fields: object): Settle {
    if (GRANTS.has(command)) {
      this.#grants++;
      return (outcome) => this.#granted(outcome);
    }
    const departs = DEPARTURES.has(command);
    const commits = command === "commit";
    const saves = command === "save";
    const trades = isTrade(command, fields);
    this.#noteExchange(command, fields);
    const named = this.#named(fields).map(({ player, entry: { state } }) => {
      // Or an eviction would write an older state over this one.
      if (state !== undefined && (departs || saves)) player.state = state as State;
      const text = state !== undefined && (commits || saves) ? stringify(state) : undefined;
      if (text !== undefined && saves) player.saved = text;
      if (saves) player.saves++;
      if (departs) player.departures++;
      if (trades) player.trades++;
      if (commits) player.committing = true;
      if (command === "logout") this.#loggingOut.add(player);
      return { player, state, text, doubt: this.#inDoubt.get(player) };
    });
    const course = COURSES.has(command) ? (parse(stringify(fields)) as object) : undefined;
    return (outcome) => {
      for (const { player, state, text, doubt } of named) {
        if (saves) player.saves--;
        if (departs) player.departures--;
        if (trades) player.trades--;
        if (commits) player.committing = false;
        if (command === "logout") this.#loggingOut.delete(player);
        if (outcome instanceof MeshError && saves) this.saveFailed(player, outcome);
        else if (outcome instanceof MeshError) this.#review(player, disowns(outcome, player.id));
        else if (departs) this.#forget(player);
        else if (course) player.course = [command, course];
        else if (commits || saves) {
          if (commits && text !== undefined) [player.state, player.saved] = [state as State, text];
          if (this.#inDoubt.get(player) === doubt) this.#inDoubt.delete(player);
        }
      }
      if (saves) this.#resumeDeferred(outcome instanceof MeshError ? named.map(({ player }) => player) : []);
    };
  }

  saveFailed(player: Player<State>, error: MeshError): void {
    player.saved = undefined;
    this.#review(player, disowns(error, player.id));
  }

  /** Whether their state may be half of an exchange, so that only the game may save it. */
  isInDoubt(player: Player<State>): boolean {
    return player.committing || this.#inDoubt.has(player);
  }

  /** Whether a trade or mail of theirs may yet be refused. */
  awaitsExchange(player: Player<State>): boolean {
    return player.saves > 0 && this.isInDoubt(player);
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

  /** For a logout or a handoff of the library's own. The last save stands if an exchange is in doubt. */
  farewell(player: Player<State>): SaveRequestPlayers {
    return this.isInDoubt(player) ? bare(player) : player.entry();
  }

  unregistered(world: string): void {
    for (const player of this.#in(world)) this.#lose(player, "unregistered");
  }

  closed(): void {
    for (const player of this.players.values()) this.#lose(player, "missing");
  }

  #named(fields: object): { player: Player<State>; entry: Entry }[] {
    const { players } = fields as { players?: unknown };
    return (Array.isArray(players) ? players : [fields]).flatMap((entry: Entry | null) => {
      const player = this.players.get(String(entry?.player));
      return entry && player && (entry.epoch ?? player.epoch) === player.epoch ? [{ player, entry }] : [];
    });
  }

  /** In an exchange, a player's own state is only half: of mail, of a trade, or of a commit that has it. */
  #noteExchange(command: string, fields: object): void {
    for (const { player, entry } of this.#named(fields)) {
      const isAhead = command === "commit" && isDeepStrictEqual(entry.state, player.state) && stringify(player.state) !== player.saved;
      if (isTrade(command, fields) || isAhead || hasMail(entry)) {
        this.#inDoubt.set(player, Symbol());
        player.half = command === "save" && entry.state !== undefined ? stringify(entry.state) : undefined;
      }
    }
  }

  /** Whether this departure could save half of an exchange. */
  #wouldSplit(command: string, player: Player<State>, entry: Entry): boolean {
    if (!DEPARTURES.has(command) || entry.state === undefined || !this.isInDoubt(player)) return false;
    return player.departures > 0 || (command !== "logout" && player.saves === 0 && !hasMail(entry) && stringify(entry.state) === player.half);
  }

  /** Gives each deferred departure another try, now that a save has been answered. */
  #resumeDeferred(refused: readonly Player<State>[]): void {
    for (const { party, resume } of this.#deferred.splice(0)) {
      const isStale = party.some((player) => refused.includes(player));
      // While they are frozen, `screen` keeps their state back.
      if (isStale) resume();
      for (const player of party) player.departures--;
      if (!isStale) resume();
      for (const player of party) this.#review(player);
    }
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
