// The game servers that the mesh has started. The part is hidden while there are none.

import { byId, html, update, written } from "./dom.js";
import { mesh, tint } from "./mesh.js";

const MOST_INSTANCES = 100;
const MOODS = { running: "good", warm: "faint", superseded: "bad" };

export function drawInstances() {
  const all = mesh.instances.length;
  const newest = mesh.instances.toSorted((a, b) => b.started - a.started).slice(0, MOST_INSTANCES);
  byId("started").hidden = all === 0;
  byId("instances-left-out").textContent = all > MOST_INSTANCES ? `the newest ${MOST_INSTANCES} of ${all}` : "";
  update(byId("instances"), newest.map(row));
}

function row({ world, template, node, state, online, port }) {
  return html(
    "tr",
    tint(node),
    html("td", "", written(world)),
    html("td", MOODS[state] ?? "warn", state),
    html("td", "", template),
    html("td", "tinted", node),
    html("td", "", online),
    html("td", "", port),
  );
}
