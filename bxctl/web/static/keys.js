// The keyboard. `data-shortcut` marks a key of the whole page, and `data-key` one of the focused item.

import { items } from "./page.js";

function step(from, by) {
  const all = items();
  const next = all[Math.max(all.indexOf(from) + by, 0)];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

function whileTyping({ key, ctrlKey, metaKey, target }) {
  if (key === "Enter" && (ctrlKey || metaKey)) return () => target.form.requestSubmit();
  if (key === "Escape") return () => (target.closest(".editor") ? target.form.reset() : target.blur());
  if (target.id === "query" && (key === "ArrowDown" || key === "Enter")) return () => step(null, 1);
}

function otherwise({ key, ctrlKey, metaKey, altKey, repeat, target }) {
  if (ctrlKey || metaKey || altKey) return;
  const item = target.closest(".item");
  if (key === "j" || (key === "ArrowDown" && target.matches(".hit"))) return () => step(item, 1);
  if (key === "k" || (key === "ArrowUp" && target.matches(".hit"))) return () => step(item, -1);
  if (key === "/") return () => (window.query ? window.query.select() : location.assign("search"));
  if (repeat) return; // a key that is held down must not decide a whole list
  const subject = item ?? document.querySelector("[data-subject]");
  const control =
    (key === "Enter" && target === item && item.querySelector("[data-open]")) ||
    subject?.querySelector(`[data-key="${CSS.escape(key)}"]`) ||
    document.querySelector(`[data-shortcut="${CSS.escape(key)}"]`);
  return control && (() => control.click());
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const action = (event.target.matches("input, textarea, select") ? whileTyping : otherwise)(event);
  if (action) {
    event.preventDefault();
    action();
  }
});
