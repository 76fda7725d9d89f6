// The viewer that the report and the review page share.
//
// Its `source` gives it load(id), marks(image) and preview(image). It may also give full(image) for
// the picture at full resolution, drag(pane, event) to take over the mouse, controls(...) for a
// mark's card, drawn() to hear of each redraw, and filters for the work list.
import { $, clamp } from "dom";
import { drawFindings } from "findings";
import { Greys } from "greys";
import { bind, explain } from "keys";
import { Pictures } from "pictures";
import { Stage } from "stage";
import { percent } from "words";
import { BY_VERDICT, Worklist } from "worklist";

const CASES_AHEAD = 2;

const imagesOf = (loaded) => Object.entries(loaded.images).map(([id, image]) => ({ ...image, id }));

export class Viewer {
  case = null;
  selected = null;
  /** The score from which marks are shown; null stands for the model's own threshold. */
  #cut = null;
  #visit = 0;

  constructor(source) {
    this.source = source;
    this.pictures = new Pictures(source.preview);
    this.greys = new Greys();
    this.stage = new Stage(this);
    this.worklist = new Worklist(source.filters ?? BY_VERDICT, (id) => this.open(id));
    this.#bindControls();
  }

  list(listing) {
    this.worklist.set(listing);
    $("#empty").hidden = listing.rows.length > 0;
    const first = listing.rows.find((row) => !row.reviewed) ?? listing.rows[0];
    if (first && !this.worklist.current) this.open(first.id);
  }

  async open(id) {
    const visit = ++this.#visit;
    this.worklist.moveTo(id);
    delete document.body.dataset.case;
    let loaded;
    try {
      loaded = await this.source.load(id);
    } catch (error) {
      if (visit !== this.#visit) return;
      this.worklist.moveTo(this.case?.id);
      if (this.case) document.body.dataset.case = this.case.id;
      if ($("#message").hidden) this.tell(`The case did not open: ${error.message}`);
      return;
    }
    if (visit !== this.#visit) return;
    this.case = loaded;
    const drawn = this.stage.show(imagesOf(loaded));
    const marks = this.allMarks();
    this.selected = marks.find(({ mark }) => mark.decision === "open") ?? null;
    this.redraw();
    await drawn;
    if (visit !== this.#visit) return;
    document.body.dataset.case = id;
    this.#prefetch(visit).catch(() => {});
  }

  /** What fails here fails again, and is then shown, when its case is opened. */
  async #prefetch(visit) {
    for (const { id } of this.worklist.following.slice(0, CASES_AHEAD)) {
      const images = imagesOf(await this.source.load(id)).filter((image) => image.status === "ok");
      if (visit !== this.#visit) return;
      await Promise.allSettled(images.map((image) => this.pictures.get(image)));
    }
  }

  /** A mark that the reader has decided on is shown whatever its score. */
  shownMarks(image, cut = this.#cut ?? image.threshold) {
    return this.source
      .marks(image)
      .map((mark, index) => ({ image, mark, index }))
      .filter(({ mark }) => (mark.decision ?? "open") !== "open" || mark.score >= cut);
  }

  allMarks() {
    return this.stage.panes.flatMap((pane) => this.shownMarks(pane.image));
  }

  get selection() {
    return this.allMarks().find(({ image, index }) => this.isSelected(image, index));
  }

  isSelected(image, index) {
    return this.selected?.image.id === image.id && this.selected.index === index;
  }

  select(image, index) {
    this.selected = { image, index };
    this.stage.reveal(image, this.source.marks(image)[index].box);
    this.redraw();
  }

  cutAt(score) {
    this.#cut = score;
    this.redraw();
  }

  showOutlines(on) {
    $("#outlines").setAttribute("aria-pressed", on);
    this.stage.element.classList.toggle("bare", !on);
  }

  redraw() {
    if (!this.case) return;
    for (const pane of this.stage.panes) pane.drawMarks();
    drawFindings(this);
    this.#drawCut();
    this.source.drawn?.();
  }

  /** Show a message until it is clicked away, or replaced. */
  tell(text) {
    $("#message").textContent = text;
    $("#message").hidden = !text;
  }

  /** The slider stops at the lowest score that the results list. */
  #drawCut() {
    const rated = imagesOf(this.case).find((image) => image.threshold != null);
    $("#cut").hidden = !rated;
    if (!rated) return;
    const slider = $("#threshold");
    slider.min = rated.min_score ?? 0;
    slider.value = this.#cut ?? rated.threshold;
    $("#cut output").textContent = percent(slider.valueAsNumber);
    $("#cut").title = `The model's own threshold is ${percent(rated.threshold)}`;
  }

  #step(cases) {
    const row = this.worklist.neighbour(cases);
    if (row) this.open(row.id);
  }

  #stepMark(step) {
    const marks = this.allMarks();
    const at = marks.findIndex(({ image, index }) => this.isSelected(image, index));
    const next = marks.at(at < 0 ? 0 : (at + step) % marks.length);
    if (next) this.select(next.image, next.index);
  }

  #closeUp() {
    const shown = this.selection ?? this.allMarks()[0];
    if (!shown || this.stage.inCloseUp) return this.stage.showAll();
    this.select(shown.image, shown.index);
    this.stage.closeUp(shown.image, shown.mark.box);
  }

  /** Zoom the pane under the mouse, or else the first, about its middle. */
  #zoom(toScale) {
    const candidates = [this.stage.pointedAt, ...this.stage.panes];
    const pane = candidates.find((pane) => pane?.picture && pane.element.isConnected);
    if (!pane) return;
    const middle = pane.size.map((side) => side / 2);
    pane.place(pane.toImage(middle), middle, toScale(pane.scale));
  }

  #bindControls() {
    const slider = $("#threshold");
    const nudgeCut = (by) => this.cutAt(clamp(slider.valueAsNumber + by, Number(slider.min), 1));
    const outlines = () => this.showOutlines(this.stage.element.classList.contains("bare"));
    const help = () => $("#keys").showModal();
    const reset = () => {
      this.greys.reset();
      this.cutAt(null);
      this.stage.showAll();
    };
    slider.addEventListener("input", () => this.cutAt(slider.valueAsNumber));
    $("#outlines").addEventListener("click", outlines);
    $("#reset").addEventListener("click", reset);
    $("#help").addEventListener("click", help);
    $("#keys").addEventListener("click", () => $("#keys").close());
    $("#message").addEventListener("click", () => this.tell(""));

    bind(["ArrowDown", "J"], "Next case", () => this.#step(1));
    bind(["ArrowUp", "K"], "Previous case", () => this.#step(-1));
    bind(["ArrowRight"], "Next mark", () => this.#stepMark(1));
    bind(["ArrowLeft"], "Previous mark", () => this.#stepMark(-1));
    bind(["Z"], "Close-up of the mark, and back", () => this.#closeUp());
    bind(["V"], "Each pair of views in turn", () => this.stage.nextViews());
    bind(["O"], "Outlines on and off", outlines);
    bind(["["], "Show fainter marks", () => nudgeCut(-0.05));
    bind(["]"], "Show fewer marks", () => nudgeCut(0.05));
    bind(["+", "="], "Zoom in", () => this.#zoom((scale) => scale * 1.4));
    bind(["-"], "Zoom out", () => this.#zoom((scale) => scale / 1.4));
    bind(["1"], "One image pixel to a screen pixel", () => this.#zoom(() => 1 / devicePixelRatio));
    bind(["I"], "Invert", () => this.greys.invert());
    bind(["0"], "Reset the view", reset);
    bind(["/"], "Find a file", () => $("#search").focus());
    bind(["?"], "This sheet", help);
    explain("Wheel, drag", "Zoom, pan");
    explain("Right drag", "Window and level");
    explain("Double click", "One view alone, and back");
  }
}
