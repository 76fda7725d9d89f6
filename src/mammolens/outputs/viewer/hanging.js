// The order in which readers expect views: CC, then MLO, with the right breast on the left.
const FIRST = ["CC", "MLO"];

/** Groups of slots. A pair is [right, left], back to back; a missing partner has no `image`. */
export function hang(images) {
  const place = (view) => (FIRST.includes(view) ? FIRST.indexOf(view) : FIRST.length);
  const views = [...new Set(images.map((image) => image.view))].sort((a, b) => place(a) - place(b));
  const bothSides = ["R", "L"].every((side) => images.some((image) => image.side === side));
  const groups = [];
  for (const view of views) {
    const of = (side) =>
      images
        .filter((image) => image.view === view && image.side === side)
        .sort((a, b) => (b.status === "ok") - (a.status === "ok"));
    const [rights, lefts] = [of("R"), of("L")];
    for (let i = 0; i < Math.max(rights.length, lefts.length); i++) {
      const pair = [
        { side: "R", view, image: rights[i] },
        { side: "L", view, image: lefts[i] },
      ];
      const keepGap = bothSides && i === 0 && FIRST.includes(view);
      groups.push(pair.filter((slot) => slot.image || keepGap));
    }
    groups.push(...of(null).map((image) => [{ view, image }]));
  }
  const analysed = (group) => group.some((slot) => slot.image?.status === "ok");
  return groups.sort((a, b) => analysed(b) - analysed(a));
}

/** A right breast points left. Without a side there is no right way round. */
export function needsMirror(side, facesRight) {
  return side != null && facesRight != null && facesRight !== (side === "L");
}
