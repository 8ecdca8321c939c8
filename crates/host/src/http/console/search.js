// The player search: a part of a name finds who is online, and a whole name or id finds anyone.

import { call } from "./api.js";
import { askBelongings, belongings } from "./belongings.js";
import { byId, html, onSubmit, plain, update, written } from "./dom.js";
import { mesh } from "./mesh.js";
import { place } from "./worlds.js";

const MOST_FOUND = 8;
const query = byId("query");

/** The last look-up, until something else is typed. It gets a `found` and what they have `owned`, or a `problem`. */
let lookup = null;

export function startSearch() {
  query.addEventListener("input", () => {
    lookup = null;
    drawSearch();
  });
  onSubmit("search", () => lookUp(query.value.trim()));
  byId("worlds").addEventListener("click", ({ target }) => {
    const player = target.closest("button")?.value;
    if (player === undefined) return;
    query.value = player;
    query.scrollIntoView({ block: "nearest" });
    lookUp(player);
  });
}

async function lookUp(text) {
  const mine = (lookup = {});
  try {
    mine.found = await ask(text);
    drawSearch();
    mine.owned = await askBelongings(mine.found.player);
  } catch (error) {
    mine.problem = error.message;
  }
  drawSearch();
}

/** The registry knows who is online, and the vault, if there is one, knows the rest. */
async function ask(text) {
  for (const command of ["player-find", "player-lookup"]) {
    for (const field of ["name", "player"]) {
      try {
        return await call(command, { [field]: text });
      } catch (error) {
        if (!["not-online", "no-such-player", "no-vault"].includes(error.code)) throw error;
      }
    }
  }
  throw new Error("No player has this name or id.");
}

export function drawSearch() {
  update(byId("found"), results());
}

function results() {
  const note = (text) => html("li", "faint", plain(text));
  if (lookup?.found || lookup?.problem) {
    const { found, owned, problem } = lookup;
    const who = found ? [entry(mesh.players.get(found.player) ?? found)] : [];
    return [...who, ...(owned ? belongings(owned) : []), ...(problem ? [note(problem)] : [])];
  }
  const fold = (text) => text.normalize().toLowerCase();
  const part = fold(query.value.trim());
  if (!part) return [];
  const matches = ({ player, name }) => fold(name).includes(part) || fold(player).includes(part);
  const found = [...mesh.players.values()].filter(matches);
  if (found.length === 0) return [note("Nobody online. Look up a whole name or id to ask the vault.")];
  const more = found.length > MOST_FOUND ? [note(`and ${found.length - MOST_FOUND} more`)] : [];
  return [...found.slice(0, MOST_FOUND).map(entry), ...more];
}

function entry(found) {
  const { player, name, world, node, online, last } = found;
  const away = [online ? "between worlds" : "offline", ...(last ? [", last in ", written(last.world)] : [])];
  const where = world === undefined ? away : ["in ", place(found), ` on ${node}`];
  const id = player === name ? [] : [html("small", "", " id ", written(player))];
  return html("li", "", html("b", "", written(name)), html("span", "", ...where, ...id));
}
