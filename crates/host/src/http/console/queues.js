// A row for each of the matchmaker's queues.

import { byId, html, update, written } from "./dom.js";
import { mesh, tint } from "./mesh.js";

export function drawQueues() {
  const { queues } = mesh.status;
  byId("matchmaking").hidden = queues.length === 0;
  update(byId("queues"), queues.map(row));
}

function row({ queue, template, node, waiting, starting, polling }) {
  const names = [written(queue), written(template), written(node, `tinted ${tint(node)}`)];
  return html("tr", "", ...[...names, waiting, starting, polling].map((cell) => html("td", "", cell)));
}
