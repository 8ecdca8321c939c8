// The console: signs in, and keeps the page live for as long as it can be seen.

import { repeat, takePass } from "./api.js";
import { byId, html, plain, update } from "./dom.js";
import { followChat, followPlayers, startChat } from "./feeds.js";
import { drawInstances } from "./instances.js";
import { followMap, startMap } from "./map.js";
import { mesh, online, poll } from "./mesh.js";
import { drawMesh } from "./picture.js";
import { drawQueues } from "./queues.js";
import { drawSearch, startSearch } from "./search.js";
import { drawWorlds } from "./worlds.js";

const main = document.querySelector("main");
let live = new AbortController();

function start() {
  live.abort();
  if (!takePass()) return showDoor("");
  // A browser has six connections for all its tabs on this port, and a stream holds one.
  if (document.hidden) return;
  live = new AbortController();
  repeat(live.signal, refresh, loseContact);
  repeat(live.signal, followPlayers, checkPass);
  followChat(live.signal, checkPass);
  followMap(live.signal, checkPass);
}

async function refresh(signal) {
  await poll();
  if (signal.aborted) return;
  byId("door").hidden = true;
  main.hidden = false;
  main.classList.remove("stale");
  showContact("good", "live");
  drawHeader();
  update(byId("worries"), mesh.status.attention.map(worry));
  drawMesh();
  drawWorlds();
  drawQueues();
  drawInstances();
  drawSearch();
}

/** The node puts commands and settings in backticks. */
function worry(text) {
  const parts = plain(text).split("`");
  return html("li", "", ...parts.map((part, index) => (index % 2 ? html("code", "", part) : part)));
}

function drawHeader() {
  const { node, nodes, attention } = mesh.status;
  const up = nodes.filter(({ route }) => route !== "down").length;
  const figure = ([name, value]) => html("div", "", html("dt", "", name), html("dd", "", value));
  const figures = {
    "nodes up": `${up}/${nodes.length}`,
    worlds: mesh.worlds.length,
    players: online(mesh.worlds),
  };
  update(byId("figures"), Object.entries(figures).map(figure));
  byId("node").textContent = node;
  document.title = `${attention.length > 0 ? `(${attention.length}) ` : ""}${node} · zonemesh`;
}

function showContact(mood, text) {
  byId("contact").className = mood;
  update(byId("contact"), text ? [new Text(text)] : []);
}

function loseContact(error) {
  main.classList.add("stale");
  showContact("bad", error.code ? plain(error.message) : "no answer from the node; trying again");
  checkPass(error);
}

/** Any other failure of a stream passes with the next try, and the poll reports what lasts. */
function checkPass(error) {
  if (error.code !== "bad-credentials") return;
  live.abort();
  sessionStorage.clear();
  showDoor(`Refused: ${error.message}.`);
}

function showDoor(refusal) {
  main.hidden = true;
  showContact("", "");
  byId("figures").replaceChildren();
  byId("door").hidden = false;
  byId("refusal").textContent = refusal;
}

startSearch();
startMap();
startChat(() => followChat(live.signal, checkPass));
addEventListener("hashchange", start);
addEventListener("resize", () => {
  byId("dots").replaceChildren();
  if (!main.hidden) drawMesh();
});
document.addEventListener("visibilitychange", start);
start();
