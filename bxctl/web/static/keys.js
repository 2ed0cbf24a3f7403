// The keyboard. `data-shortcut` marks a key of the whole page, and `data-key` one of the focused item.

import { $, step } from "./dom.js";

// What is typed while the next page loads is meant for that one.
let isLeaving = false;
addEventListener("beforeunload", () => (isLeaving = true));
addEventListener("pageshow", () => (isLeaving = false));

function whileTyping({ key, ctrlKey, metaKey, target }) {
  if (target.id === "query" && key === "Enter") return () => target.form.requestSubmit();
  if (key === "Enter" && (ctrlKey || metaKey)) return () => target.form.requestSubmit();
  if (key === "Escape") return () => (target.closest(".editor") ? target.form.reset() : target.blur());
  if (target.id === "query" && key === "ArrowDown") return () => step(null, 1);
}

function otherwise({ key, ctrlKey, metaKey, altKey, repeat, target }) {
  if (ctrlKey || metaKey || altKey || isLeaving || ($("#keys:popover-open") && key !== "?")) return;
  const item = target.closest(".item");
  if (key === "j" || (key === "ArrowDown" && target.matches(".hit"))) return () => step(item, 1);
  if (key === "k" || (key === "ArrowUp" && target.matches(".hit"))) return () => step(item, -1);
  if (key === "/") return () => (window.query ? window.query.select() : location.assign("search"));
  if (repeat) return; // a key that is held down must not decide a whole list
  const subject = item ?? $("[data-subject]");
  if (subject?.matches(".editing")) return;
  const control =
    (key === "Enter" && target === item && item.querySelector("[data-open]")) ||
    subject?.querySelector(`[data-key="${CSS.escape(key)}"]`) ||
    $(`[data-shortcut="${CSS.escape(key)}"]`);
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
