// The export dialog.
import { call } from "api";
import { $, el } from "dom";
import { count } from "words";

export function offerExport(saving) {
  const show = (...lines) => $("#exported").replaceChildren(...lines);
  const caution = (text) => el("p", { class: "caution" }, text);
  $("#export").addEventListener("click", () => {
    show();
    $("#exporting").showModal();
  });
  $("#export-close").addEventListener("click", () => $("#exporting").close());
  $("#export-now").addEventListener("click", async ({ currentTarget: button }) => {
    button.disabled = true;
    show("Exporting…");
    try {
      await saving.settled;
      const done = await call("POST", `exports?case_is_patient=${$("#case-is-patient").checked}`);
      show(
        el("p", {}, `Exported ${count(done.images, "image")}, ${count(done.masses, "mass", "masses")}, to`),
        el("code", {}, done.manifest),
        ...done.left_out.map(({ source, message }) => caution(`Left out ${source}: ${message}`)),
      );
    } catch (error) {
      show(caution(`Nothing was exported: ${error.message}`));
    }
    button.disabled = false;
  });
}
