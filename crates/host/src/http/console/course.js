// Where a course puts a player, as docs/movement.md defines it.

const STEPS = 64;

const mix = (p, q, t) => p.map((from, axis) => from + (q[axis] - from) * t);
const axes = ({ x, y, z }) => [x, y, z];

function onCurve(points, t) {
  return points.length === 1 ? points[0] : onCurve(points.slice(1).map((q, at) => mix(points[at], q, t)), t);
}

function corners({ startPoint, endPoint, points }) {
  if (!points) return [startPoint, endPoint].map(axes);
  const all = [axes(points[0])];
  for (let end = 3; end < points.length; end += 3) {
    const segment = points.slice(end - 3, end + 1).map(axes);
    for (let step = 1; step <= STEPS; step++) all.push(onCurve(segment, step / STEPS));
  }
  return all;
}

/** Gives the function from a time to `[x, y, z]`. A curve is laid out once, however often it is drawn. */
export function walk(course) {
  let way;
  return (time) => {
    way ??= corners(course);
    let left = Math.max(0, (time - course.startTime) * course.speed);
    for (let next = 1; next < way.length; next++) {
      const length = Math.hypot(...way[next].map((to, axis) => to - way[next - 1][axis]));
      if (left < length) return mix(way[next - 1], way[next], left / length);
      left -= length;
    }
    return way.at(-1);
  };
}
