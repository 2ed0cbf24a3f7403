// What the other scripts share.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
export const twinOf = ({ id }, within = document) => (id ? $(`#${CSS.escape(id)}`, within) : null);
export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Moves the focus some rows on, past those that have gone. Without a row, it starts at the first. */
export function step(from, by) {
  const rows = $$("main .item").filter((row) => row === from || !row.closest(".gone, .waiting-turns"));
  const next = rows[Math.max(rows.indexOf(from) + by, 0)];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}
