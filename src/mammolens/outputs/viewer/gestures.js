// The mouse on a pane: zoom, pan, window and level, and picking a mark.
const CLICK_PX = 3;

export function listen(pane, viewer) {
  const { element } = pane;
  element.addEventListener("contextmenu", (event) => event.preventDefault());
  element.addEventListener("pointerenter", () => (viewer.stage.pointedAt = pane));
  element.addEventListener("dblclick", () => viewer.stage.enlarge(pane));
  element.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const at = pane.pointer(event);
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      pane.place(pane.toImage(at), at, pane.scale * Math.exp(-pixels / 500));
    },
    { passive: false },
  );
  element.addEventListener("pointerdown", (event) => {
    if (!pane.picture) return;
    const drag =
      event.button === 2
        ? windowing(viewer)
        : (viewer.source.drag?.(pane, event) ?? panning(pane, viewer, event));
    follow(pane, event, drag);
  });
}

/** A drag is {move(at, event), end()}; one that never leaves its start gets click() instead. */
function follow(pane, start, drag) {
  const over = new AbortController();
  const on = (name, listener) => pane.element.addEventListener(name, listener, { signal: over.signal });
  let moved = false;
  pane.element.setPointerCapture(start.pointerId);
  on("pointermove", (event) => {
    moved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > CLICK_PX;
    if (moved) drag.move(pane.pointer(event), event);
  });
  on("pointerup", () => (moved ? drag.end?.() : drag.click?.()));
  on("lostpointercapture", () => over.abort());
}

function panning(pane, viewer, event) {
  const held = pane.toImage(pane.pointer(event));
  const index = event.target.closest(".mark")?.dataset.index;
  return {
    move: (at) => pane.place(held, at, pane.scale),
    click: () => index && viewer.select(pane.image, Number(index)),
  };
}

function windowing(viewer) {
  return { move: (_, event) => viewer.greys.nudge(-event.movementY / 800, event.movementX / 200) };
}
