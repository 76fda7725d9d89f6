// The geometry of drawing and correcting outlines, on the stored pixel grid.
import { clamp } from "dom";

const STEPS = 120;
const REACH = 0.05;

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export const within = ([x, y], { width, height }) =>
  [clamp(x, 0.5, width - 0.5), clamp(y, 0.5, height - 0.5)].map((at) => Math.round(10 * at) / 10);

export function boxOf(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [low, high] = [(all) => Math.floor(Math.min(...all)), (all) => Math.ceil(Math.max(...all))];
  return [low(xs), low(ys), high(xs), high(ys)];
}

export const nearest = (points, to) =>
  points.reduce((best, point, i) => (distance(point, to) < distance(points[best], to) ? i : best), 0);

const sides = (points) => points.map((point, i) => distance(point, points.at(i - 1)));
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** The same polygon with further corners on its long sides, so that they can bend. */
export function subdivided(points) {
  const lengths = sides(points);
  const longest = sum(lengths) / STEPS;
  return points.flatMap((to, i) => {
    const from = points.at(i - 1);
    const parts = Math.max(1, Math.round(lengths[i] / longest));
    return Array.from({ length: parts }, (_, k) => from.map((at, axis) => at + ((to[axis] - at) * (k + 1)) / parts));
  });
}

/** Move one corner to `to`. Its neighbours follow less and less, and further for a long pull. */
export function pulled(points, held, to) {
  const shift = to.map((at, axis) => at - points[held][axis]);
  let travelled = 0;
  const along = sides(points).map((length) => (travelled += length));
  const reach = Math.min(REACH * travelled + 0.3 * Math.hypot(...shift), 0.15 * travelled);
  return points.map((point, i) => {
    const apart = Math.abs(along[i] - along[held]);
    const share = Math.exp(-0.5 * (Math.min(apart, travelled - apart) / reach) ** 2);
    return point.map((at, axis) => at + share * shift[axis]);
  });
}
