// The list of cases. Only the rows in sight exist as elements, so its length does not matter.
import { $, el } from "dom";
import { caseName, count, fileName, percent, verdicts } from "words";

const ROW_PX = 50;
const MOST_REFUSALS = 3000;

export const BY_VERDICT = {
  Suspicious: (row) => row.summary.verdict === "suspicious",
  "Benign-looking": (row) => row.summary.verdict === "benign-looking",
  "No mass": (row) => row.summary.verdict === "no mass",
  Incomplete: (row) => !row.summary.complete,
};

export class Worklist {
  rows = [];
  shown = [];
  current = null;
  #box = $("#cases");

  constructor(filters, open) {
    this.filters = { All: () => true, ...filters };
    this.open = open;
    $("#filter").append(...Object.keys(this.filters).map((name) => el("option", {}, name)));
    $("#filter").addEventListener("change", (event) => event.target.blur());
    $("#narrow").addEventListener("input", () => this.#narrow());
    $("#search").addEventListener("keydown", ({ key, target }) => {
      if (key !== "Enter" || !this.shown.length) return;
      target.blur();
      open(this.shown[0].id);
    });
    this.#box.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.#box);
  }

  set({ rows, refused, refusals }) {
    this.rows = rows;
    this.#narrow();
    const listed = refusals.slice(0, MOST_REFUSALS);
    const more = refused - listed.length;
    $("#refused").hidden = !refused;
    $("#refused summary").textContent = `${count(refused, "file")} not analysed`;
    $("#refused ul").replaceChildren(
      ...listed.map(({ source, message }) => el("li", {}, el("b", {}, source), message)),
      ...(more ? [el("li", {}, `And ${count(more, "more file")}: see results.jsonl.`)] : []),
    );
  }

  #narrow() {
    const wanted = $("#search").value.trim().toLowerCase();
    const matches = (row) => [row.study, ...row.sources].some((text) => text?.toLowerCase().includes(wanted));
    this.shown = this.rows.filter(this.filters[$("#filter").value]).filter(matches);
    this.draw();
  }

  get #position() {
    return this.shown.findIndex((row) => row.id === this.current);
  }

  neighbour(step) {
    return this.shown[this.#position + step];
  }

  /** The rows below the current one, then those above it. */
  get following() {
    const at = this.#position;
    return [...this.shown.slice(at + 1), ...this.shown.slice(0, Math.max(at, 0))];
  }

  moveTo(id) {
    this.current = id;
    const top = this.#position * ROW_PX;
    const box = this.#box;
    box.scrollTop = Math.min(Math.max(box.scrollTop, top + 2 * ROW_PX - box.clientHeight), top);
    this.draw();
  }

  draw() {
    const first = Math.floor(this.#box.scrollTop / ROW_PX);
    const inSight = this.shown.slice(first, first + Math.ceil(this.#box.clientHeight / ROW_PX) + 1);
    const sheet = this.#box.firstElementChild;
    sheet.style.height = `${this.shown.length * ROW_PX}px`;
    sheet.style.paddingTop = `${first * ROW_PX}px`;
    sheet.replaceChildren(...inSight.map((row) => this.#row(row)));
  }

  #row({ id, study, sources, summary, reviewed }) {
    const attributes = {
      class: reviewed ? "row reviewed" : "row",
      role: "option",
      title: sources.map(fileName).join("\n"),
      "aria-selected": id === this.current,
      click: () => this.open(id),
    };
    const suspicion = summary?.suspicion != null && percent(summary.suspicion);
    return el(
      "div",
      attributes,
      el("b", {}, caseName(study, sources)),
      el("span", { class: "faint", title: "Highest score × malignancy" }, suspicion),
      el("span", { class: "verdicts" }, verdicts(summary)),
      el("span", { class: "faint" }, sources.length > 1 && count(sources.length, "view")),
    );
  }
}
