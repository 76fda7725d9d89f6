// The reader's decisions on the open case.
import { call } from "api";
import { corners } from "pane";
import { boxOf } from "shapes";
import { count } from "words";

export const isFinished = (review) => Object.values(review.images).every((image) => image.reviewed);

export class Editor {
  constructor(viewer, saving) {
    Object.assign(this, { viewer, saving });
  }

  /** Keys pressed while the next case is on its way must not fall on the last one. */
  get ready() {
    return this.viewer.case && document.body.dataset.case === this.viewer.case.id;
  }

  /** The model's marks at its own threshold that await the reader, wherever the slider stands. */
  get undecided() {
    return this.viewer.stage.panes
      .flatMap(({ image }) => this.viewer.shownMarks(image, image.threshold))
      .filter(({ mark }) => mark.decision === "open");
  }

  change(edit) {
    if (!this.ready) return;
    this.viewer.tell("");
    this.saving.change(this.viewer.case, edit);
    this.viewer.redraw();
  }

  #changeMark({ image, index }, changes) {
    this.change((review) => Object.assign(review.images[image.id].marks[index], changes));
  }

  /** Decide on the selected mark, and go on to the next open one. */
  decide(decision, diagnosis) {
    const { selection } = this.viewer;
    if (!selection || !this.ready) return;
    this.#changeMark(selection, { decision, diagnosis });
    const next = this.viewer.allMarks().find(({ mark }) => mark.decision === "open");
    if (next) this.viewer.select(next.image, next.index);
  }

  rejectTheRest() {
    const open = this.viewer.allMarks().filter(({ mark }) => mark.decision === "open");
    if (!open.length) return;
    this.change((review) => {
      for (const { image, index } of open) review.images[image.id].marks[index].decision = "rejected";
    });
  }

  reshape(selected, outline, outlined_by) {
    this.#changeMark(selected, { outline, box: boxOf(outline), outlined_by, decision: "accepted" });
  }

  resize(selected, box, outlined_by) {
    this.#changeMark(selected, { box, outlined_by, decision: "accepted" });
  }

  draw(image, outline) {
    this.#add(image, { found_by: "reader", outlined_by: "reader", decision: "accepted", outline, box: boxOf(outline) });
  }

  /** Have the model outline what is in a box. The case cannot be finished meanwhile. */
  async pointAt(pane, box) {
    const open = this.viewer.case;
    pane.sketch = corners({ box });
    pane.drawMarks();
    open.examining = (open.examining ?? 0) + 1;
    try {
      const mark = await call("POST", `images/${pane.image.id}/examine`, { box });
      if (this.viewer.case !== open || !this.ready) throw new Error("you had left its case.");
      this.#add(pane.image, mark);
    } catch (error) {
      this.viewer.tell(`The mass was not added: ${error.message}`);
    } finally {
      open.examining--;
      pane.sketch = null;
      pane.drawMarks();
    }
  }

  #add(image, mark) {
    this.change((review) => review.images[image.id].marks.push(mark));
    this.viewer.showOutlines(true);
    this.viewer.select(image, this.viewer.source.marks(image).length - 1);
  }

  /** Declare that the accepted marks are all the masses, and open the next unread case. */
  finish() {
    const { viewer } = this;
    if (!this.ready || viewer.case.examining) return;
    if (viewer.stage.panes.some(({ image, picture }) => image.status === "ok" && !picture)) {
      return viewer.tell("A picture is missing, so this case cannot be finished.");
    }
    const open = this.undecided;
    if (open.length) {
      viewer.showOutlines(true);
      viewer.cutAt(null);
      viewer.select(open[0].image, open[0].index);
      return viewer.tell(`${count(open.length, "mark")} still to accept (A) or reject (X).`);
    }
    if (!isFinished(viewer.case.review)) {
      this.change((review) => Object.values(review.images).forEach((image) => (image.reviewed = true)));
    }
    const next = viewer.worklist.following.find((row) => !row.reviewed);
    if (next) viewer.open(next.id);
    else viewer.tell("No case in this list is left to read.");
  }

  async undo() {
    const id = this.saving.lastChanged;
    if (!id || !this.ready) return;
    if (id !== this.viewer.case.id) await this.viewer.open(id);
    if (!this.ready) return;
    this.viewer.tell("");
    this.saving.undo(this.viewer.case);
    this.viewer.redraw();
  }
}
