// New cases: the files that the reader drops, and the folder that the server is working through.
import { call } from "api";
import { $ } from "dom";
import { count } from "words";

const POLL_MS = 1500;

export function watchArrivals(viewer, relisted) {
  let version = null;
  let queue = Promise.resolve();

  async function refresh() {
    const progress = await call("GET", "progress");
    const waiting = count(progress.waiting, "file");
    $("#analysing").hidden = !progress.waiting;
    $("#analysing").textContent = progress.fault
      ? `${waiting} will not be analysed: ${progress.fault}`
      : `Analysing ${waiting}. Until then, a study may lack views.`;
    if (progress.version === version) return;
    viewer.list(await call("GET", "cases"));
    version = progress.version;
    relisted();
  }

  async function poll() {
    await refresh().catch((error) => version === null && viewer.tell(error.message));
    setTimeout(poll, POLL_MS);
  }

  /** One at a time, which keeps within the server's queue however many are dropped. */
  async function send(files) {
    const faults = [];
    let first = null;
    for (const [done, file] of files.entries()) {
      viewer.tell(`Analysing ${file.name} (${done + 1} of ${files.length})…`);
      const form = new FormData();
      form.append("file", file);
      const answer = await call("POST", "images", form).catch((error) => error);
      if (!answer.case) faults.push(`${file.name}: ${answer.message}`);
      first ??= answer.case;
    }
    await refresh();
    viewer.tell(faults.length ? `${count(faults.length, "file")} not analysed. ${faults.slice(0, 3).join(" ")}` : "");
    if (first) viewer.open(first);
  }

  function add(files) {
    queue = queue.then(async () => send(await files)).catch((error) => viewer.tell(error.message));
  }

  $("#add").addEventListener("click", () => $("#files").click());
  $("#files").addEventListener("change", ({ target }) => {
    add([...target.files]);
    target.value = "";
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dropping", name === "dragover");
    });
  }
  addEventListener("drop", ({ dataTransfer }) => {
    const items = [...dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry ? filesIn(entry) : item.getAsFile();
    });
    add(Promise.all(found).then((files) => files.flat()));
  });
  poll();
}

/** A dropped folder stands for the files below it. */
async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return files;
    for (const below of entries) files.push(...(await filesIn(below)));
  }
}
