// A clan is a shared record, a container for its coins, and a channel whose lines are kept. Each member
// has a record that names their clan. `update` changes both at once, or starts again.

import { randomUUID } from "node:crypto";

import type { CommitRequestMoves, SpeechEvent, Zone } from "zonemesh";

import { Objection } from "./excuses.js";
import type { Visitor } from "./visitor.js";

export const FOUNDING_FEE = 20;
const MEMBERS = 20;

export interface Clan {
  name: string;
  /** Of its container and its channel. It is random, so a later clan of the same name inherits neither. */
  home: string;
  /** The first is the chief. */
  members: { player: string; name: string }[];
}

const clanKey = (name: string) => `clan/${name.normalize("NFKC").toLowerCase()}`;
const memberKey = ({ player }: Visitor) => `member/${player.id}`;

/** Who is now in a clan that a menu has shown. It may have ended since, or the visitor have left it. */
function membersOf({ home }: Clan, value: unknown, { player: { id } }: Visitor): Clan["members"] {
  const now = value as Clan | null;
  if (now?.home !== home || !now.members.some(({ player }) => player === id)) throw new Objection("You are not in that clan any more.");
  return now.members;
}

export class Clans {
  constructor(private readonly zone: Pick<Zone, "call" | "update">) {}

  async of(visitor: Visitor): Promise<Clan | undefined> {
    const read = async (key: string) => (await this.zone.call("record-get", { keys: [key] })).records[0]?.value;
    const key = (await read(memberKey(visitor))) as string | null;
    return key ? (((await read(key)) as Clan | null) ?? undefined) : undefined;
  }

  async list(limit: number): Promise<Clan[]> {
    return (await this.zone.call("record-list", { prefix: "clan/", limit })).records.map(({ value }) => value as Clan);
  }

  async coins({ home }: Clan): Promise<number> {
    return (await this.zone.call("container-get", { container: home })).coins;
  }

  async lastWords({ home }: Clan, limit: number): Promise<SpeechEvent[]> {
    return (await this.zone.call("channel-history", { channel: home, limit })).events as SpeechEvent[];
  }

  async found(visitor: Visitor, name: string): Promise<void> {
    const clan = { name, home: `clan/${randomUUID()}`, members: [] };
    await this.#enter(visitor, name, [{ from: visitor.key, coins: FOUNDING_FEE }], (existing) => {
      if (existing) throw new Objection("There is a clan of that name.");
      return clan;
    });
  }

  async join(visitor: Visitor, name: string): Promise<void> {
    await this.#enter(visitor, name, [], (clan) => {
      if (!clan) throw new Objection("There is no clan of that name.");
      if (clan.members.length >= MEMBERS) throw new Objection("That clan is full.");
      return clan;
    });
  }

  /** The last to leave ends the clan, and takes its coins. A container is a record too, so the commit checks that it has no more. */
  async leave(visitor: Visitor, clan: Clan): Promise<void> {
    const { name, home } = clan;
    await this.zone.update([clanKey(name), `$container/${home}`, memberKey(visitor)], ([record, bank]) => {
      const members = membersOf(clan, record.value, visitor).filter(({ player }) => player !== visitor.player.id);
      const { coins = 0 } = (bank.value ?? {}) as { coins?: number };
      const ends = members.length === 0;
      const rest = ends ? { delete: true } : { value: { name, home, members } };
      return {
        records: [{ key: memberKey(visitor), delete: true }, { key: clanKey(name), ...rest }],
        moves: ends && coins > 0 ? [{ from: { container: home }, to: visitor.key, coins }] : [],
        reason: "the end of a clan",
      };
    });
  }

  async payIn(visitor: Visitor, clan: Clan, coins: number): Promise<void> {
    await this.zone.update([clanKey(clan.name)], ([record]) => {
      membersOf(clan, record.value, visitor);
      return { moves: [{ from: visitor.key, to: { container: clan.home }, coins }], reason: "a clan's bank" };
    });
  }

  /** The commit checks the record that it has read, so only one who is chief at that very moment gets coins. */
  async drawOut(visitor: Visitor, clan: Clan, coins: number): Promise<void> {
    await this.zone.update([clanKey(clan.name)], ([record]) => {
      if (membersOf(clan, record.value, visitor)[0]?.player !== visitor.player.id) throw new Objection("Only the chief draws from the bank.");
      return { moves: [{ from: { container: clan.home }, to: visitor.key, coins }], reason: "a clan's bank" };
    });
  }

  async #enter(visitor: Visitor, name: string, moves: CommitRequestMoves[], check: (clan: Clan | null) => Clan): Promise<void> {
    const { id: player, name: playerName } = visitor.player;
    await this.zone.update([clanKey(name), memberKey(visitor)], ([record, member]) => {
      if (member.value) throw new Objection("You are in a clan already.");
      const clan = check(record.value as Clan | null);
      const value = { ...clan, members: [...clan.members, { player, name: playerName }] };
      return { records: [{ key: record.key, value }, { key: member.key, value: record.key }], moves, reason: "a clan's founding" };
    });
  }
}
