// A zone's side of the mesh. Every request goes through `call`; the other methods only spell one out.

import { Autosave } from "./autosave.js";
import { Disconnected, MeshError, isRefusal } from "./errors.js";
import type { Packet } from "./frames.js";
import { Gatekeeper, type ZoneEvents } from "./gatekeeper.js";
import { type Redirect, handOver } from "./handover.js";
import { Holdings } from "./holdings.js";
import { fold } from "./names.js";
import type { Player } from "./player.js";
import {
  type ClaimReply,
  type Commands,
  type CommitReply,
  type Events,
  type HandoffPartyReply,
  type HandoffPartyRequest,
  type LoginReply,
  type LoginRequest,
  UNRECORDED,
  type Variants,
  type WorldRegisterReply,
  type WorldRegisterRequest,
} from "./protocol.js";
import { type Address, type Outcome, type Retry, Session, type Settle } from "./session.js";
import { watchForSilence } from "./silence.js";
import { Standing } from "./standing.js";
import { type Change, type Records, update } from "./update.js";

export interface Options<State = unknown> {
  /** The node's `listen` address, or the absolute path of its `socket`. The default is `ZONEMESH_ADDRESS`, and then `[::1]:5005`. */
  address?: string;
  /** The default is `ZONEMESH_TOKEN`. */
  token?: string;
  role?: "zone" | "operator";
  /** Has the node drop this zone when its event loop has been stuck for so many milliseconds. */
  heartbeat?: number;
  gatekeeper?: Gatekeeper<State>;
}

export interface CallOptions {
  /** For chat and calls: repeat the request after an outage, at the cost of a write to disk. */
  durable?: boolean;
}

type Arguments<Fields> = Record<string, never> extends Fields
  ? [fields?: Fields, options?: CallOptions]
  : [fields: Fields, options?: CallOptions];

/** Signs in to the node, or rejects. From then on, the zone reconnects by itself. */
export async function connect<State = unknown>(options: Options<State> = {}): Promise<Zone<State>> {
  return await new Promise((resolve, reject) => new Zone(options, resolve, reject));
}

export class Zone<State = unknown> {
  readonly gatekeeper: Gatekeeper<State>;
  /** Resolves after `close`. It rejects if the node no longer takes the token. */
  readonly closed: Promise<void>;
  readonly #session: Session;
  readonly #holdings: Holdings<State>;
  readonly #autosave: Autosave<State>;
  readonly #standing = new Standing();

  /** @internal */
  constructor(options: Options<State>, opened: (zone: Zone<State>) => void, failed: (error: unknown) => void) {
    const { role = "zone", heartbeat } = options;
    const address = parseAddress(options.address ?? process.env.ZONEMESH_ADDRESS ?? "[::1]:5005");
    const token = (options.token ?? process.env.ZONEMESH_TOKEN)?.trim();
    if (!token) throw new MeshError("no token: set ZONEMESH_TOKEN to a line of the node's keys/zone.token");

    this.gatekeeper = options.gatekeeper ?? new Gatekeeper();
    this.#holdings = new Holdings<State>({
      call: this.call.bind(this),
      lost: (player, reason) => this.gatekeeper.dispatch({ from: "player-lost", player, reason }),
      release: (entry) => this.#post("logout", entry, "with-op"),
    });
    this.#session = new Session(
      address,
      { role, token, heartbeat },
      {
        restore: () => this.#restore(),
        event: (packet) => this.#hear(packet),
        disconnected: (error) => this.gatekeeper.dispatch({ from: "disconnected", error }),
      },
    );
    this.#autosave = new Autosave(this.#session, this.#holdings, this.gatekeeper.onError);
    const probes = watchForSilence(this.#session, (from) => this.gatekeeper.dispatch({ from }));
    this.closed = this.#session
      .run(() => opened(this))
      .finally(() => {
        clearInterval(probes);
        this.#autosave.stop();
        this.#standing.worlds.clear();
        this.#holdings.closed();
      })
      .catch((error: unknown) => {
        if (this.#session.welcome) throw error;
        failed(error);
      });
  }

  /** The name of the node. */
  get node(): string {
    return this.#session.welcome.node;
  }

  get connected(): boolean {
    return this.#session.online;
  }

  /** Those whom the zone holds, frozen or not, by id. */
  get players(): ReadonlyMap<string, Player<State>> {
    return this.#holdings.players;
  }

  /** Adds one handler to the gatekeeper. The function that it returns removes it. */
  on<From extends keyof ZoneEvents>(from: From, handler: (event: ZoneEvents<State>[From]) => unknown): () => void {
    return this.gatekeeper.add({ [from]: handler });
  }

  call<Command extends keyof Variants>(
    command: Command,
    fields: Variants[Command]["request"],
    options?: CallOptions,
  ): Promise<Variants[Command]["reply"]>;
  /** Sends any command. While the node is away the request waits, and it takes effect only once. */
  call<Command extends keyof Commands>(
    command: Command,
    ...[fields, options]: Arguments<Commands[Command]["request"]>
  ): Promise<Commands[Command]["reply"]>;
  call(command: string, fields?: object, options?: CallOptions): Promise<unknown> {
    return this.#request(command, fields ?? {}, options, (reply) => reply);
  }

  async register(settings: WorldRegisterRequest & { address: string }): Promise<void> {
    await this.call("world-register", settings);
  }

  async subscribe(channel: string): Promise<void> {
    await this.call("subscribe", { channel });
  }

  async publish(channel: string, data: unknown, options?: CallOptions): Promise<void> {
    await this.call("publish", { channel, data }, options);
  }

  /** Fetches a player from the vault. The game has checked who they are. */
  login(fields: LoginRequest): Promise<Player<State, LoginReply>> {
    return this.#admit("login", fields);
  }

  /** Takes the player whose ticket this is, and waits if their record is still on its way. */
  async claim(ticket: string): Promise<Player<State, ClaimReply>> {
    for (;;) {
      try {
        return await this.#admit<ClaimReply>("claim", { ticket });
      } catch (error) {
        if (!isRefusal(error, "in-transit")) throw error;
      }
    }
  }

  /** Saves all of these players or none: both sides of a trade, for one. */
  async save(...players: Player<State>[]): Promise<void> {
    await this.call("save", { players: players.map((player) => player.entry()) });
  }

  /**
   * From now on, saves the players whose state has changed in one request, every so many milliseconds.
   * Whom it cannot save it reports to the gatekeeper's `onError`. Another call changes the interval.
   */
  autosave(every: number): void {
    this.#autosave.start(every);
  }

  /**
   * Reads the records, commits what `decide` makes of them, and starts again if one has changed
   * meanwhile. `decide` may run many times, so it must change nothing itself. If it returns nothing,
   * so does this.
   */
  update<Value = unknown, const Keys extends readonly string[] = readonly string[]>(
    keys: Keys,
    decide: (records: Records<Keys, Value>) => Change | null | undefined,
  ): Promise<CommitReply | undefined> {
    return update(this, keys, (records) => decide(records as Records<Keys, Value>));
  }

  /** Moves all of these players or none. */
  handoffParty(players: Player<State>[], fields: Omit<HandoffPartyRequest, "players">): Promise<HandoffPartyReply> {
    return this.call("handoff-party", { ...fields, players: players.map((player) => player.entry()) });
  }

  /**
   * For `world-replaced`: hands each player of that world to its successor, also those who arrive late.
   * It resolves once nobody is left, and no ticket to this zone is good any more.
   */
  handOver(world: string, redirect: Redirect<State>): Promise<void> {
    const last = performance.now() + this.#session.welcome.timeouts.ticket;
    const mayCome = () => performance.now() < last && this.#standing.worlds.has(fold(world));
    return handOver(this, this.#holdings, world, redirect, mayCome, (error) => this.#report(error));
  }

  /**
   * Logs everyone out, unregisters the worlds and disconnects. It waits the `resume` time for a node
   * that is away, and rejects if a player's state could not be saved.
   */
  async close(): Promise<void> {
    const patience = setTimeout(() => this.#session.stop(), this.#session.welcome.timeouts.resume);
    const post = (command: string, fields: object) => this.#request(command, fields, {}, () => {}, "post");
    const farewells = await Promise.allSettled([
      ...[...this.players.values()].map((player) => post("logout", this.#holdings.farewell(player))),
      ...[...this.#standing.worldNames].map((world) => post("world-unregister", { world })),
    ]);
    clearTimeout(patience);
    this.#session.stop();
    this.#holdings.closed();
    for (const farewell of farewells) {
      if (farewell.status === "rejected" && !isRefusal(farewell.reason, "not-yours", "no-such-world")) {
        throw farewell.reason;
      }
    }
  }

  #admit<Arrival extends LoginReply | ClaimReply>(command: string, fields: object): Promise<Player<State, Arrival>> {
    return this.#request(command, fields, {}, (reply) => this.players.get(reply.player as string) as Player<State, Arrival>);
  }

  #request<Result>(
    command: string,
    fields: object,
    options: CallOptions | undefined,
    read: (reply: Packet) => Result,
    how: "send" | "post" = "send",
  ): Promise<Result> {
    return new Promise((resolve, reject) => {
      fields = this.#holdings.screen(command, fields);
      if (this.#holdings.defer(command, fields, () => resolve(this.#request(command, fields, options, read, "post")))) return;
      this.#session[how](command, fields, retryOf(command, options), (outcome) => {
        note(outcome);
        if (outcome instanceof MeshError) reject(outcome);
        else resolve(read(outcome));
      });
      const note = this.#watch(command, fields);
    });
  }

  #watch(command: string, fields: object): Settle {
    const watchers = [this.#standing.watch(command, fields), this.#holdings.watch(command, fields)];
    const { world } = fields as WorldRegisterRequest;
    return (outcome) => {
      for (const note of watchers) note(outcome);
      if (outcome instanceof MeshError) return;
      if (command === "world-register") this.#holdings.reconcile(world, (outcome as unknown as WorldRegisterReply).players);
      if (command === "world-unregister") this.#holdings.unregistered(world);
    };
  }

  /** Sends a request that no caller awaits. */
  #post(command: string, fields: object, retry: Retry, then: Settle = (outcome) => this.#report(outcome)): void {
    try {
      this.#session.post(command, fields, retry, (outcome) => {
        note(outcome);
        then(outcome);
      });
      const note = this.#watch(command, fields);
    } catch (error) {
      this.#report(error);
    }
  }

  #report(outcome: unknown): void {
    const expected = outcome instanceof Disconnected || isRefusal(outcome, "not-yours");
    if (outcome instanceof Error && !expected) this.gatekeeper.onError(outcome);
  }

  #restore(): void {
    let unanswered = 0;
    const restore = (command: string, fields: object, refused: (error: MeshError) => void) => {
      unanswered++;
      this.#post(command, fields, "never", (outcome: Outcome) => {
        if (outcome instanceof Disconnected) return;
        if (outcome instanceof MeshError) refused(outcome);
        if (--unanswered === 0) this.gatekeeper.dispatch({ from: "resumed" });
      });
    };
    const report = (error: MeshError) => this.#report(error);
    for (const settings of this.#standing.worlds.values()) {
      restore("world-register", settings, (error) => this.#loseWorld(settings.world, error));
    }
    for (const { course } of this.players.values()) if (course) restore(...course, report);
    for (const subscription of this.#standing.channels.values()) restore("subscribe", subscription, report);
    for (const watch of this.#standing.watches.values()) restore("record-watch", watch, report);
    // So that a zone with nothing to restore is told too.
    restore("ping", {}, report);
  }

  #loseWorld(world: string, error: MeshError): void {
    this.#standing.worlds.delete(fold(world));
    this.#holdings.reconcile(world, []);
    this.gatekeeper.dispatch({ from: "world-lost", world, error });
  }

  #hear(packet: Packet): void {
    const event = packet as unknown as Events[keyof Events];
    this.#standing.heard(packet);
    // Handlers come first, so that those of `evict` can bring the player's state up to date.
    this.gatekeeper.dispatch(event);
    if (event.from === "evict") this.#holdings.evict(event);
  }
}

function retryOf(command: string, options?: CallOptions): Retry {
  // A resumed zone has registered the world again, so the stored reply would be untrue.
  if (command === "world-unregister") return "as-it-is";
  return UNRECORDED.includes(command) && !options?.durable ? "never" : "with-op";
}

function parseAddress(address: string): Address {
  if (address.startsWith("/")) return { path: address };
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]+)):(\d+)$/.exec(address.trim()) ?? [];
  const host = bracketed ?? plain;
  if (!host || Number(port) > 65_535) {
    throw new MeshError(`${JSON.stringify(address)} is not an address such as [::1]:5005, 127.0.0.1:5005 or /run/zonemesh/zones.sock`);
  }
  return { host, port: Number(port) };
}
