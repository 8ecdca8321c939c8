// A player, for as long as this zone holds them at one epoch.

import { stringify } from "./json.js";
import type {
  ClaimReply,
  HandoffReply,
  HandoffRequest,
  LoginReply,
  LogoutRequest,
  SaveRequestPlayers,
  SpeakReply,
  SpeakRequest,
} from "./protocol.js";
import type { Zone } from "./zone.js";

/** Only a `held` player may act. A `frozen` one waits for the reply to their commit, handoff or logout. */
export type PlayerStatus = "held" | "frozen" | "gone";

type Rest<Fields> = Omit<Fields, "player" | "epoch" | "state">;

export class Player<State = unknown, Arrival extends LoginReply | ClaimReply = LoginReply | ClaimReply> {
  readonly id: string;
  readonly name: string;
  readonly epoch: number;
  readonly world: string;
  /** The reply to the `login` or `claim` that brought them. */
  readonly arrival: Arrival;
  /** Yours to change. It is sent with each save, handoff and logout. Null for a new player. */
  state: State | null;
  /** @internal The undecided requests that would take the player from this zone. */
  departures = 0;
  /** @internal The state that the node has or is being sent, as JSON. It is unknown after a failed save. */
  saved?: string;
  /** @internal The game's unanswered saves of them. */
  saves = 0;
  /** @internal Those of them that are together with others. */
  trades = 0;
  /** @internal Their state in the last exchange, as JSON, if that was a save. */
  half?: string;
  /** @internal A commit of theirs is undecided. */
  committing = false;
  /** @internal The node does not hold them. An undecided departure may yet tell why. */
  missing = false;
  /** @internal */
  gone = false;
  /** @internal The last course that the node took. It keeps none across a restart. */
  course?: [command: string, fields: object];
  /** A guest must never be sent with a state, not even a null one. */
  #stateless: boolean;
  readonly #zone: Pick<Zone, "call">;

  /** @internal */
  constructor(zone: Pick<Zone, "call">, arrival: Arrival) {
    ({ player: this.id, name: this.name, epoch: this.epoch, world: this.world } = arrival);
    this.arrival = arrival;
    this.state = arrival.state as State | null;
    this.saved = stringify(this.state);
    this.#stateless = this.state === null;
    this.#zone = zone;
  }

  get status(): PlayerStatus {
    return this.gone ? "gone" : this.departures > 0 || this.committing ? "frozen" : "held";
  }

  /** The player as an entry of `save`, `commit` or `handoff-party`, with their present state or that of `fields`. */
  entry<Fields extends Rest<SaveRequestPlayers> & { state?: unknown }>(fields?: Fields): SaveRequestPlayers & Fields {
    this.#stateless &&= this.state === null;
    const state = this.#stateless ? undefined : this.state;
    return { player: this.id, epoch: this.epoch, state, ...(fields as Fields) };
  }

  /** Resolves once the state is on disk. */
  async save(fields?: Rest<SaveRequestPlayers>): Promise<void> {
    await this.#zone.call("save", { players: [this.entry(fields)] });
  }

  /** Resolves with the ticket once the player has left. After a refusal they have not. */
  handoff(fields: Rest<HandoffRequest>): Promise<HandoffReply> {
    return this.#zone.call("handoff", this.entry(fields));
  }

  async logout(fields?: Rest<LogoutRequest>): Promise<void> {
    await this.#zone.call("logout", this.entry(fields));
  }

  /** Passes on what the player typed: a line of chat, a whisper or a command. */
  speak(speech: string, fields?: Omit<SpeakRequest, "player" | "speech">): Promise<SpeakReply> {
    return this.#zone.call("speak", { ...fields, player: this.id, speech });
  }
}
