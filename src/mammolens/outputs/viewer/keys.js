// Keyboard shortcuts, and the sheet that lists them.
import { $, el } from "dom";

const GLYPHS = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→" };

const actions = new Map();

/** `keys` are values of KeyboardEvent.key, with "Ctrl+" where it (or Command) is held. */
export function bind(keys, meaning, action) {
  for (const key of keys) actions.set(key.toLowerCase(), action);
  explain(keys.map((key) => el("kbd", {}, GLYPHS[key] ?? key)), meaning);
}

export function explain(gesture, meaning) {
  $("#keys dl").append(el("div", {}, el("dt", {}, gesture), el("dd", {}, meaning)));
}

addEventListener("keydown", (event) => {
  const { target, key } = event;
  const typing = target.matches("input:not([type=range]), select");
  if (typing && key === "Escape") target.blur();
  const native = target.matches("button, summary, input") && /^(Enter| |Arrow.*)$/.test(key);
  if (typing || native || event.altKey || $("dialog[open]")) return;
  const action = actions.get((event.ctrlKey || event.metaKey ? "ctrl+" : "") + key.toLowerCase());
  if (!action) return;
  event.preventDefault();
  action(event);
});

// A control that the mouse has used gives the keys back to the page.
addEventListener("pointerup", () => {
  const { activeElement } = document;
  if (activeElement.matches("button, summary, [type=range]")) activeElement.blur();
});
