// Decoded previews of the latest and the coming cases.
const KEPT = 32;

export class Pictures {
  #kept = new Map();

  constructor(preview) {
    this.preview = preview;
  }

  /** A promise of {bitmap, placement}. A failure is not kept, so the next visit tries again. */
  get(image) {
    const picture = this.#kept.get(image.id) ?? this.#decode(image);
    this.#kept.delete(image.id);
    this.#kept.set(image.id, picture);
    if (this.#kept.size > KEPT) this.#kept.delete(this.#kept.keys().next().value);
    picture.catch(() => this.#kept.delete(image.id));
    return picture;
  }

  async #decode(image) {
    const { blob, placement } = await this.preview(image);
    return { bitmap: await createImageBitmap(blob), placement };
  }
}
