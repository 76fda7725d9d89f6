// One image on the screen, with its marks. Marks stay on the stored pixel grid throughout.
import { clamp, el, svg } from "dom";
import { needsMirror } from "hanging";
import { fileName, size, tone, viewName } from "words";

const RULER_STEPS_MM = [50, 20, 10, 5, 2, 1];

export function corners(mark) {
  const [x0, y0, x1, y1] = mark.box;
  return mark.outline ?? [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
}

export class Pane {
  scale = 1;
  origin = [0, 0];
  mirror = 1;
  picture = null;
  sketch = null;
  #full = null;
  #askedForFull = false;

  constructor(image, viewer) {
    this.image = image;
    this.viewer = viewer;
    this.canvas = el("canvas", {});
    this.overlay = svg("svg", {});
    this.cautions = el("small", {}, image.flags.join(" · "));
    this.element = el(
      "figure",
      { class: "pane", "data-side": image.side, "data-image": image.id },
      this.canvas,
      this.overlay,
      el("figcaption", {}, viewName(image) || fileName(image.source), this.cautions),
    );
    if (image.status !== "ok") this.#explain("Not analysed", image.message);
  }

  async load() {
    if (this.image.status !== "ok") return;
    try {
      this.picture = await this.viewer.pictures.get(this.image);
    } catch (error) {
      return this.#explain("No picture", error.message);
    }
    if (needsMirror(this.image.side, this.picture.placement.faces_right)) {
      this.mirror = -1;
      this.cautions.textContent = [...this.image.flags, "shown mirrored"].join(" · ");
    }
  }

  #explain(heading, cause) {
    this.element.append(el("p", { class: "fault" }, el("strong", {}, heading), cause));
  }

  get size() {
    return [this.element.clientWidth, this.element.clientHeight];
  }

  /** The box round the breast and every mark. */
  get content() {
    const { width, height } = this.image;
    const breast = this.picture.placement.breast.map((share, i) => share * (i % 2 ? height : width));
    const boxes = [breast, ...this.viewer.shownMarks(this.image).map(({ mark }) => mark.box)];
    return [0, 1, 2, 3].map((i) => (i < 2 ? Math.min : Math.max)(...boxes.map((box) => box[i])));
  }

  scaleToFit([x0, y0, x1, y1]) {
    const [width, height] = this.size;
    return Math.min(width / (x1 - x0), height / (y1 - y0));
  }

  toScreen([x, y]) {
    return [this.origin[0] + this.mirror * this.scale * x, this.origin[1] + this.scale * y];
  }

  toImage([x, y]) {
    return [(x - this.origin[0]) / this.scale / this.mirror, (y - this.origin[1]) / this.scale];
  }

  shows([x0, y0, x1, y1]) {
    const { size } = this;
    return this.toScreen([(x0 + x1) / 2, (y0 + y1) / 2]).every((at, axis) => at > 0 && at < size[axis]);
  }

  pointer(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  /** Put a point of the image at a point of the pane. */
  place([x, y], [left, top], scale) {
    this.scale = clamp(scale, 0.01, 16);
    this.origin = [left - this.mirror * this.scale * x, top - this.scale * y];
    this.draw();
  }

  centre([x0, y0, x1, y1], scale) {
    this.place([(x0 + x1) / 2, (y0 + y1) / 2], this.size.map((side) => side / 2), scale);
  }

  /** Show the whole breast; in a pair, with its chest wall against its partner's. */
  fit(scale, paired) {
    const [x0, y0, x1, y1] = this.content;
    if (!paired) return this.centre([x0, y0, x1, y1], scale);
    const [width, height] = this.size;
    const right = this.image.side === "R";
    const wall = right === (this.mirror === 1) ? x1 : x0;
    this.place([wall, (y0 + y1) / 2], [right ? width : 0, height / 2], scale);
  }

  draw() {
    if (!this.picture) return;
    const ratio = devicePixelRatio;
    [this.canvas.width, this.canvas.height] = this.size.map((side) => Math.round(side * ratio));
    const context = this.canvas.getContext("2d");
    const scale = this.scale * ratio;
    context.setTransform(this.mirror * scale, 0, 0, scale, ...this.origin.map((at) => at * ratio));
    context.imageSmoothingQuality = "medium";
    const enlarged = scale * this.image.width > 1.05 * this.picture.bitmap.width;
    const bitmap = (enlarged && this.#full) || this.picture.bitmap;
    context.drawImage(bitmap, 0, 0, this.image.width, this.image.height);
    this.element.dataset.columns = bitmap.width;
    if (enlarged) this.#loadFull();
    this.drawMarks();
  }

  async #loadFull() {
    const { source } = this.viewer;
    if (this.#askedForFull || !source.full) return;
    this.#askedForFull = true;
    // A reader who is only passing through should not queue up work for the server.
    await new Promise((resolve) => setTimeout(resolve, 200));
    if (!this.viewer.stage.panes.includes(this)) return;
    try {
      this.#full = await createImageBitmap(await source.full(this.image));
      this.draw();
    } catch (error) {
      this.viewer.tell(`Only the reduced picture is shown: ${error.message}`);
    }
  }

  drawMarks() {
    if (!this.picture) return;
    const marks = this.viewer.shownMarks(this.image).map((shown) => this.#mark(shown));
    const sketch = this.sketch && svg("polygon", { class: "sketch", points: this.#path(this.sketch) });
    this.overlay.replaceChildren(...[...marks, sketch, this.#ruler()].filter(Boolean));
  }

  #path(points) {
    return points.map((point) => this.toScreen(point)).join(" ");
  }

  #mark({ mark, index }) {
    const points = this.#path(corners(mark));
    const [x, y] = this.toScreen([(mark.box[0] + mark.box[2]) / 2, mark.box[1]]);
    const [width] = this.size;
    const selected = this.viewer.isSelected(this.image, index);
    const label = { x: x > 0 && x < width ? clamp(x, 36, width - 36) : x, y: y - 9 };
    return svg(
      "g",
      { class: selected ? "mark selected" : "mark", "data-tone": tone(mark, this.image), "data-index": index },
      svg("polygon", { class: "halo", points }),
      svg("polygon", { class: "line", points }),
      svg("polygon", { class: "edge", points }),
      svg("text", label, size(mark), svg("tspan", {}, ` #${index + 1}`)),
    );
  }

  #ruler() {
    if (!this.image.spacing) return null;
    const perMm = this.scale / this.image.spacing.column_mm;
    const mm = RULER_STEPS_MM.find((step) => step * perMm <= 90) ?? 1;
    const [width, height] = this.size;
    const left = this.image.side === "L" ? width - 14 - mm * perMm : 14;
    return svg(
      "g",
      { class: "ruler" },
      svg("path", { d: `M${left} ${height - 18}v4h${mm * perMm}v-4` }),
      svg("text", { x: left + (mm * perMm) / 2, y: height - 22 }, `${mm} mm`),
    );
  }
}
