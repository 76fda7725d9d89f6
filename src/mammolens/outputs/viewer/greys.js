// Window and level, as one linear ramp over every picture.
import { $ } from "dom";

export class Greys {
  #brightness = $("#brightness");
  #contrast = $("#contrast");
  #inverted = false;

  constructor() {
    for (const slider of [this.#brightness, this.#contrast]) {
      slider.addEventListener("input", () => this.#apply());
    }
    this.reset();
  }

  nudge(brightness, contrast) {
    this.#brightness.valueAsNumber += brightness;
    this.#contrast.valueAsNumber += contrast;
    this.#apply();
  }

  invert() {
    this.#inverted = !this.#inverted;
    this.#apply();
  }

  reset() {
    this.#brightness.value = this.#contrast.value = 0;
    this.#inverted = false;
    this.#apply();
  }

  #apply() {
    const level = 0.5 - this.#brightness.valueAsNumber;
    const slope = 2 ** this.#contrast.valueAsNumber * (this.#inverted ? -1 : 1);
    for (const channel of $("#window feComponentTransfer").children) {
      channel.setAttribute("slope", slope);
      channel.setAttribute("intercept", 0.5 - slope * level);
    }
    $("#stage").classList.toggle("windowed", slope !== 1 || level !== 0.5);
  }
}
