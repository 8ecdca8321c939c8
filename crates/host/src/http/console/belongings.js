// What a player who has been looked up has: coins, items, mail and open events, as the vault knows them.

import { call } from "./api.js";
import { html, plain, written } from "./dom.js";

const MOST_SHOWN = 50;
const NOTE_CHARS = 120;

/** Null for a player who has no record in a vault. */
export async function askBelongings(player) {
  try {
    return await call("player-belongings", { player });
  } catch (error) {
    if (["no-such-player", "no-vault"].includes(error.code)) return null;
    throw error;
  }
}

/** A row for each thing that the player has any of. */
export function belongings({ inventory, inbox }) {
  const { avatar, coins, items, events } = inventory;
  return [
    row("Avatar", avatar === null ? [] : [avatar], (name) => [written(name)]),
    row("Coins", coins === 0 ? [] : [coins], (count) => [count.toLocaleString("en")]),
    row("Items", items, item),
    row("Mail", inbox, letter),
    row("Events", events, ({ moniker, started }) => [written(moniker), aside(`since ${when(started)}`)]),
  ].flat();
}

function row(label, things, describe) {
  if (things.length === 0) return [];
  const lines = things.slice(0, MOST_SHOWN).map((thing) => html("div", "", ...describe(thing)));
  if (things.length > MOST_SHOWN) lines.push(html("div", "faint", `and ${things.length - MOST_SHOWN} more`));
  return [html("li", "", html("span", "label faint", label), html("div", "", ...lines))];
}

const aside = (text) => html("small", "", ` ${plain(text)}`);
const when = (time) => new Date(time).toLocaleString();

function item({ kind, energy, slot }) {
  const place = slot ? [aside(`${slot.valence === 0 ? "held in" : "worn on"} ${slot.point}`)] : [];
  return [written(kind), ...place, ...(energy === undefined ? [] : [aside(`energy ${energy}`)])];
}

function letter({ sender, sent_at: sent, data, items = [], coins, returned, order }) {
  const from = sender ?? (order === undefined ? "the operator" : "a shop");
  const head = returned ? [`returned, ${returned}`] : ["from ", written(from)];
  const parts = items.map(({ kind }) => kind);
  if (coins) parts.push(`${coins} coins`);
  if (data !== undefined) parts.push(JSON.stringify(data).slice(0, NOTE_CHARS));
  return [...head, ": ", written(parts.join(", ")), aside(when(sent))];
}
