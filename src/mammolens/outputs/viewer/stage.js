// The panes of a case, laid out as large as they fit and all at one scale.
import { $, el } from "dom";
import { listen } from "gestures";
import { hang } from "hanging";
import { Pane } from "pane";
import { SIDES } from "words";

const BREAST_ASPECT = 0.55;

export class Stage {
  element = $("#stage");
  panes = [];
  pointedAt = null;
  inCloseUp = false;
  #groups = [];
  #alone = null;

  constructor(viewer) {
    this.viewer = viewer;
    new ResizeObserver(() => this.fit()).observe(this.element);
  }

  /** Resolves once every picture is drawn. */
  async show(images) {
    const groups = hang(images).map((slots) =>
      slots.map(({ side, view, image }) =>
        image
          ? new Pane(image, this.viewer)
          : { element: el("p", { class: "pane missing" }, `No ${SIDES[side].toLowerCase()} ${view}`) },
      ),
    );
    this.#groups = groups;
    this.panes = groups.flat().filter((pane) => pane.image);
    this.pointedAt = null;
    for (const pane of this.panes) listen(pane, this.viewer);
    this.#arrange(null);
    await Promise.all(this.panes.map((pane) => pane.load()));
    if (this.#groups === groups) this.fit();
  }

  paneOf(image) {
    return this.panes.find((pane) => pane.image.id === image.id);
  }

  /** All views, then each pair in turn. */
  nextViews() {
    this.#arrange(this.#groups[this.#groups.indexOf(this.#alone) + 1] ?? null);
  }

  enlarge(pane) {
    this.#arrange(this.#alone?.length === 1 ? null : [pane]);
  }

  showAll() {
    this.#arrange(null);
  }

  /** Bring a box into sight, since keys act on the selected mark. A close-up stays a close-up. */
  reveal(image, box) {
    const pane = this.paneOf(image);
    if (!pane.picture || pane.shows(box)) return;
    if (this.inCloseUp) this.closeUp(image, box);
    else this.showAll();
  }

  /** Fill the stage with a box and its surroundings. */
  closeUp(image, box) {
    const pane = this.paneOf(image);
    if (!pane.picture) return;
    this.#arrange([pane]);
    this.inCloseUp = true;
    pane.centre(box, Math.max(pane.scale, Math.min(pane.scaleToFit(box) / 3, 4)));
  }

  #arrange(alone) {
    this.inCloseUp = false;
    this.#alone = alone;
    const groups = (alone ? [alone] : this.#groups).map((group) => {
      const element = el("div", { class: "group" }, group.map((pane) => pane.element));
      element.style.setProperty("--panes", group.length);
      return element;
    });
    this.element.replaceChildren(...groups);
    this.fit();
  }

  fit() {
    const groups = this.#alone ? [this.#alone] : this.#groups;
    this.element.style.setProperty("--columns", this.#columns(groups));
    const shown = groups.flatMap((group) =>
      group.filter((pane) => pane.picture).map((pane) => ({ pane, paired: group.length === 2 })),
    );
    // Views are compared by eye, so a millimetre is as long in one as in another.
    const measured = shown.every(({ pane }) => pane.image.spacing);
    const unit = ({ image }) => (measured ? image.spacing.column_mm : 1 / image.height);
    const common = Math.min(...shown.map(({ pane }) => pane.scaleToFit(pane.content) / unit(pane)));
    for (const { pane, paired } of shown) pane.fit(0.97 * common * unit(pane), paired);
  }

  #columns(groups) {
    const across = Math.max(...groups.map((group) => group.length)) * BREAST_ASPECT;
    const height = (columns) =>
      Math.min(
        this.element.clientWidth / columns / across,
        this.element.clientHeight / Math.ceil(groups.length / columns),
      );
    return groups.reduce((best, _, i) => (height(i + 1) > height(best) ? i + 1 : best), 1);
  }
}
