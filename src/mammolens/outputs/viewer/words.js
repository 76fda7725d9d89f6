// How cases, images and marks are put into words.
import { el } from "dom";

export const SIDES = { R: "Right", L: "Left" };

export const percent = (share) => (share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`);
export const count = (number, one, many = `${one}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
export const fileName = (source) => source.split(/[\\/]/).at(-1);
export const viewName = (image) => [SIDES[image.side], image.view].filter(Boolean).join(" ");
export const caseName = (study, sources) =>
  sources.length > 1 ? `Study ${study.slice(0, 8)}` : fileName(sources[0]);

export const verdict = (word) => el("span", { class: "verdict", "data-verdict": word }, word);

/** A suspicious study with a failed view is both suspicious and incomplete. */
export function verdicts(summary) {
  if (!summary) return [];
  return [...new Set([summary.verdict, summary.complete ? summary.verdict : "incomplete"])].map(verdict);
}

/** Millimetres where the spacing is known, and otherwise pixels. */
export function size(mark) {
  if (mark.long_axis_mm != null) return `${mark.long_axis_mm.toFixed(0)} mm`;
  const [x0, y0, x1, y1] = mark.box;
  return `${Math.round(Math.max(x1 - x0, y1 - y0))} px`;
}

/** What decides a mark's colour: the reader's word if there is one, or else the model's. */
export function tone(mark, image) {
  if (mark.decision === "rejected") return "rejected";
  if (mark.decision === "accepted") return "accepted";
  if (mark.score < image.threshold) return "faint";
  const benign = mark.malignancy != null && mark.malignancy < image.suspicious_from;
  return benign ? "benign-looking" : "suspicious";
}
