// The viewer over the cases and pictures that report.html holds.
import { $ } from "dom";
import { Viewer } from "viewer";

const content = JSON.parse($("#content").textContent);

const viewer = new Viewer({
  load: async (id) => content.cases[id],
  marks: (image) => image.masses ?? [],
  async preview(image) {
    const holder = $(`#picture-${image.id}`);
    if (!holder) throw new Error("Only the most suspicious images have one in this report.");
    const { url, placement, fault } = JSON.parse(holder.textContent);
    if (fault) throw new Error(fault);
    return { blob: await (await fetch(url)).blob(), placement };
  },
});
viewer.list(content);
