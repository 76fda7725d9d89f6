// What a drag on a picture does while a tool is in hand, or on the edge of the selected mark.
import { $ } from "dom";
import { corners } from "pane";
import { boxOf, nearest, pulled, subdivided, within } from "shapes";

const SMALLEST_PX = 4;

export class Tools {
  /** null, "box", "draw" or "redraw". A tool is put down after one use. */
  inHand = null;

  constructor(editor) {
    this.editor = editor;
  }

  take(tool) {
    this.inHand = tool === this.inHand ? null : tool;
    $("#stage").classList.toggle("drawing", this.inHand !== null);
    for (const name of ["box", "draw"]) {
      $(`#tool-${name}`).setAttribute("aria-pressed", name === this.inHand);
    }
    this.editor.viewer.redraw();
  }

  drag(pane, event) {
    const { editor } = this;
    if (event.button !== 0 || !editor.ready) return null;
    const start = within(pane.toImage(pane.pointer(event)), pane.image);
    const selected = editor.viewer.selection;
    const onSelected = selected?.image.id === pane.image.id;
    if (this.inHand === "box" || event.shiftKey) {
      return this.#sketch(pane, boxFrom(start), (points) => editor.pointAt(pane, boxOf(points)));
    }
    if (this.inHand === "draw") {
      return this.#sketch(pane, freehand(start), (points) => editor.draw(pane.image, points));
    }
    if (this.inHand === "redraw" && onSelected) {
      return this.#sketch(pane, freehand(start), (points) => editor.reshape(selected, points, "reader"));
    }
    if (!onSelected || !event.target.matches(".selected .edge")) return null;
    const { outline, outlined_by } = selected.mark;
    const by = outlined_by === "reader" ? "reader" : "model and reader";
    if (outline) {
      const points = subdivided(outline);
      const held = nearest(points, start);
      return this.#sketch(pane, (to) => pulled(points, held, to), (moved) => editor.reshape(selected, moved, by));
    }
    const box = corners(selected.mark);
    const opposite = box[(nearest(box, start) + 2) % 4];
    return this.#sketch(pane, boxFrom(opposite), (moved) => editor.resize(selected, boxOf(moved), by));
  }

  /** `shape(point)` gives the polygon so far, and `done` gets the last one unless it is a slip. */
  #sketch(pane, shape, done) {
    return {
      move(at) {
        pane.sketch = shape(within(pane.toImage(at), pane.image)).map((point) => within(point, pane.image));
        pane.drawMarks();
      },
      end: () => {
        const points = pane.sketch;
        const [x0, y0, x1, y1] = boxOf(points);
        const deliberate = points.length > 2 && Math.min(x1 - x0, y1 - y0) * Math.min(pane.scale, 1) >= SMALLEST_PX;
        pane.sketch = null;
        this.take(null);
        if (deliberate && pane.element.isConnected) done(points);
      },
    };
  }
}

const boxFrom = (start) => (to) => corners({ box: [...start, ...to] });

function freehand(start) {
  const points = [start];
  return (to) => {
    points.push(to);
    return points;
  };
}
