// The viewer over the server's work list, with the controls that correct it.
import { request } from "api";
import { watchArrivals } from "arrivals";
import { $, el } from "dom";
import { Editor, isFinished } from "editor";
import { offerExport } from "exporting";
import { bind, explain } from "keys";
import { Saving } from "saving";
import { Tools } from "tools";
import { Viewer } from "viewer";
import { caseName, count } from "words";
import { BY_VERDICT } from "worklist";

const blind = JSON.parse($("#actions").dataset.blind);

const CHOICES = [
  { key: "A", name: "Accept", meaning: "Accept, with no diagnosis", decision: "accepted", diagnosis: null },
  { key: "X", name: "Reject", meaning: "Reject: this is no mass", decision: "rejected", diagnosis: null },
  { key: "B", name: "Benign", meaning: "Accept as benign", decision: "accepted", diagnosis: "benign" },
  { key: "M", name: "Malignant", meaning: "Accept as malignant", decision: "accepted", diagnosis: "malignant" },
];

const saving = new Saving({
  saved(open) {
    tick(open);
    if (open === viewer.case) viewer.redraw();
  },
  failed(open, error) {
    const row = tick(open);
    viewer.redraw();
    viewer.tell(`Your last change to ${caseName(row.study, row.sources)} was not saved: ${error.message}`);
    viewer.open(open.id);
  },
});

const viewer = new Viewer({
  filters: { Unread: (row) => !row.reviewed, Reviewed: (row) => row.reviewed, ...(blind ? {} : BY_VERDICT) },
  load: (id) => saving.load(id),
  marks: (image) => viewer.case.review.images[image.id]?.marks ?? [],
  async preview(image) {
    const response = await request("GET", `images/${image.id}/preview`);
    return { blob: await response.blob(), placement: JSON.parse(response.headers.get("X-Placement")) };
  },
  full: async (image) => (await request("GET", `images/${image.id}/full`)).blob(),
  drag: (pane, event) => tools.drag(pane, event),
  controls,
  drawn,
});
const editor = new Editor(viewer, saving);
const tools = new Tools(editor);

const rowOf = (id) => viewer.worklist.rows.find((row) => row.id === id);

function tick(open) {
  const row = rowOf(open.id);
  row.reviewed = isFinished(open.stored) && row.sources.length === Object.keys(open.images).length;
  viewer.worklist.draw();
  tally();
  return row;
}

function tally() {
  const { rows } = viewer.worklist;
  const done = rows.filter((row) => row.reviewed).length;
  $("#tally").textContent = `${done.toLocaleString("en")} of ${count(rows.length, "case")} read`;
  Object.assign($("#done"), { max: rows.length || 1, value: done });
}

function controls(mark, selected) {
  const said = [
    mark.decision !== "open" && [mark.decision, mark.diagnosis].filter(Boolean).join(" as "),
    mark.found_by === "reader" && "found by you",
  ];
  const button = (name, key, pressed, click) =>
    el("button", { "aria-pressed": pressed, click }, `${name} `, el("kbd", {}, key));
  const choice = ({ key, name, decision, diagnosis }) =>
    button(name, key, mark.decision === decision && (mark.diagnosis ?? null) === diagnosis, () =>
      editor.decide(decision, diagnosis),
    );
  const redraw = button("Draw it again", "E", tools.inHand === "redraw", () => tools.take("redraw"));
  return [
    el("p", { class: "said" }, said.filter(Boolean).join(" · ")),
    selected && el("div", { class: "choices" }, CHOICES.map(choice), redraw),
  ];
}

function drawn() {
  const { review, assisted } = viewer.case;
  const masses = viewer.allMarks().filter(({ mark }) => mark.decision === "accepted").length;
  const open = editor.undecided.length;
  const found = masses ? count(masses, "mark") : "no mass";
  const finished = isFinished(review);
  $("#actions").hidden = false;
  $("#unblinded").hidden = !(blind && assisted);
  $("#undo").disabled = !saving.lastChanged;
  $("#finish").classList.toggle("finished", finished);
  $("#finish span").textContent = open ? `${count(open, "mark")} to decide` : `${finished ? "✓ Read:" : "Finish:"} ${found}`;
  if (document.activeElement !== $("#patient")) $("#patient").value = review.patient;
}

/** The open case may have gained a view. */
function relisted() {
  tally();
  const row = editor.ready && rowOf(viewer.case.id);
  if (row && row.sources.length !== Object.keys(viewer.case.images).length) viewer.open(row.id);
}

for (const { key, meaning, decision, diagnosis } of CHOICES) {
  bind([key], meaning, (event) => event.repeat || editor.decide(decision, diagnosis));
}
bind(["R"], "Reject the rest", () => editor.rejectTheRest());
bind(["Enter"], "Finish, and open the next unread case", (event) => event.repeat || editor.finish());
bind(["N"], "Drag a box round a missed mass", () => tools.take("box"));
bind(["D"], "Draw round a missed mass", () => tools.take("draw"));
bind(["E"], "Draw the selected mark again", () => viewer.selection && tools.take("redraw"));
bind(["Escape"], "Put the tool down", () => tools.take(null));
bind(["U", "Ctrl+Z"], "Undo", () => editor.undo());
explain("Drag its edge", "Correct the selected outline");
explain("Shift drag", "A box, without taking the tool");

$("#tool-box").addEventListener("click", () => tools.take("box"));
$("#tool-draw").addEventListener("click", () => tools.take("draw"));
$("#undo").addEventListener("click", () => editor.undo());
$("#finish").addEventListener("click", () => editor.finish());
$("#patient").addEventListener("keydown", ({ key, target }) => key === "Enter" && target.blur());
$("#patient").addEventListener("change", ({ target }) => editor.change((review) => (review.patient = target.value)));
offerExport(saving);
watchArrivals(viewer, relisted);
