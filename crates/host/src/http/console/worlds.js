// A card for each world, with the players who are in it.

import { byId, html, plain, update, written } from "./dom.js";
import { mesh, tint } from "./mesh.js";

const MOST_WORLDS = 120;
const MOST_NAMES = 24;

export function drawWorlds() {
  const fullest = mesh.worlds.toSorted((a, b) => b.online - a.online).slice(0, MOST_WORLDS);
  fullest.sort((a, b) => a.node.localeCompare(b.node) || a.world.localeCompare(b.world));
  const players = Map.groupBy(mesh.players.values(), ({ world }) => world);
  update(byId("worlds"), fullest.map((world) => card(world, players.get(world.world) ?? [])));
  const all = mesh.worlds.length;
  byId("worlds-left-out").textContent = all > MOST_WORLDS ? `the fullest ${MOST_WORLDS} of ${all}` : "";
}

function card({ world, node, address, online, capacity }, players) {
  const names = players.slice(0, MOST_NAMES).map(chip);
  const more = players.length > MOST_NAMES ? [html("small", "", "…")] : [];
  const isFull = capacity !== null && online >= capacity;
  const count = html("span", isFull ? "warn" : "", capacity === null ? online : `${online}/${capacity}`);
  return html(
    "li",
    `world ${tint(node)}`,
    html("h3", "", written(world), count),
    html("p", "", html("span", "tinted", node), " · ", written(address)),
    html("div", "players", ...names, ...more),
  );
}

function chip({ player, name }) {
  const button = html("button", "", written(name));
  button.value = player;
  button.title = plain(name);
  return button;
}

/** A world's name, in the colour of its node. */
export const place = ({ world, node }) => written(world, `tinted ${tint(node)}`);
