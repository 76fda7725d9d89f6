// The panel that says what was found in the study, in each breast and in each image.
import { $, el } from "dom";
import { SIDES, caseName, count, fileName, percent, size, tone, verdict, verdicts, viewName } from "words";

export function drawFindings(viewer) {
  const { summary, breasts } = viewer.case;
  const images = viewer.stage.panes.map((pane) => pane.image);
  const line = (name, about) =>
    el("p", { class: "line" }, name, el("span", { class: "verdicts" }, verdicts(about)));
  const several = summary?.images > 1;
  const failed = summary?.failed;
  $("#findings").replaceChildren(
    el(
      "header",
      {},
      el("h2", {}, caseName(images[0].study, images.map((image) => image.source))),
      el("p", { class: "faint source" }, images[0].source.slice(0, -fileName(images[0].source).length)),
      several && line("Study", summary),
      several && Object.entries(SIDES).map(([side, name]) => breasts[side] && line(`${name} breast`, breasts[side])),
      failed && el("p", { class: "caution" }, `${count(failed, "file")} not analysed: a mass there is not reported.`),
    ),
    ...images.map((image) => imageSection(image, viewer)),
  );
  $("#findings .selected")?.scrollIntoView({ block: "nearest" });
}

function imageSection(image, viewer) {
  const ok = image.status === "ok";
  const shown = viewer.shownMarks(image);
  const hidden = viewer.source.marks(image).length - shown.length;
  const notes = [
    ...Object.entries(image.tags).map(([name, value]) => `${name}: ${value}`),
    shown.length && !image.spacing && "No pixel spacing: sizes are in pixels.",
    hidden && `${count(hidden, "mark")} with a lower score`,
  ];
  return el(
    "section",
    {},
    el("h3", { class: "line" }, viewName(image) || "Image", ok ? image.verdict && verdict(image.verdict) : verdict("not analysed")),
    el("p", { class: "faint source", title: image.source }, fileName(image.source)),
    [image.message, ...image.flags].map((text) => text && el("p", { class: "caution" }, text)),
    shown.map(({ mark, index }) => markCard(image, mark, index, viewer)),
    notes.map((text) => text && el("p", { class: "faint" }, text)),
  );
}

function markCard(image, mark, index, viewer) {
  const selected = viewer.isSelected(image, index);
  const attributes = {
    class: selected ? "card selected" : "card",
    "data-tone": tone(mark, image),
    click: () => selected || viewer.select(image, index),
    dblclick: () => viewer.stage.closeUp(image, mark.box),
  };
  const area = mark.area_mm2 != null && `, ${mark.area_mm2.toFixed(0)} mm²`;
  const rating = (name, share) =>
    share != null && el("span", {}, el("span", { class: "faint" }, `${name} `), percent(share));
  return el(
    "div",
    attributes,
    el(
      "p",
      { class: "line" },
      el("span", {}, el("b", {}, size(mark)), el("span", { class: "faint" }, area)),
      el("span", { class: "faint" }, `#${index + 1}`),
    ),
    el("p", { class: "line" }, rating("Mass", mark.score), rating("Malignant", mark.malignancy)),
    viewer.source.controls?.(mark, selected),
  );
}
