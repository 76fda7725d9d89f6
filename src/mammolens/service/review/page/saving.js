// Changes to reviews: shown at once, saved in order, and undone in reverse.
import { call } from "api";
import { $ } from "dom";

export class Saving {
  #queue = Promise.resolve();
  #waiting = [];
  #revisions = new Map();
  #undoable = [];

  /** `saved(case)` follows each save, and `failed(case, error)` each change that was not saved. */
  constructor({ saved, failed }) {
    Object.assign(this, { saved, failed });
    addEventListener("beforeunload", (event) => this.#waiting.length && event.preventDefault());
  }

  get settled() {
    return this.#queue;
  }

  get lastChanged() {
    return this.#undoable.at(-1)?.id;
  }

  async load(id) {
    while (this.#waiting.includes(id)) await this.#queue;
    const loaded = await call("GET", `cases/${id}`);
    // Undoing past another tab's change would silently take that back too.
    if (loaded.review.revision > this.#revisions.get(id) && !this.#waiting.includes(id)) this.#forget(id);
    return Object.assign(loaded, { stored: loaded.review });
  }

  /** `edit` alters a copy of the case's review. */
  change(open, edit) {
    const review = structuredClone(open.review);
    edit(review);
    this.#undoable.push({ id: open.id, review: open.review });
    this.#save(open, review);
  }

  undo(open) {
    if (this.lastChanged === open.id) this.#save(open, this.#undoable.pop().review);
  }

  #save(open, review) {
    open.review = review;
    this.#waiting.push(open.id);
    $("#saving").textContent = "Saving…";
    this.#queue = this.#queue.then(() => this.#send(open));
  }

  async #send(open) {
    const { id, review, stored } = open;
    try {
      if (review === stored) return;
      open.stored = await call("PUT", `cases/${id}/review`, { ...review, revision: stored.revision });
      this.#revisions.set(id, open.stored.revision);
      if (open.review === review) open.review = open.stored;
      this.saved(open);
    } catch (error) {
      open.review = open.stored;
      $("#saving").textContent = "Not saved";
      this.#forget(id);
      this.failed(open, error);
    } finally {
      this.#waiting.shift();
      if (!this.#waiting.length && $("#saving").textContent === "Saving…") $("#saving").textContent = "Saved";
    }
  }

  #forget(id) {
    this.#undoable = this.#undoable.filter((change) => change.id !== id);
  }
}
