// A draft is the very row in which it was begun, with that row's call. It outlives updates and reloads,
// and shows only in its own list.

import { $, $$, parse, twinOf } from "./dom.js";

const drafts = new Map(); // rows, each with the id of its list

for (const { list, html, text } of JSON.parse(sessionStorage.getItem("drafts")) ?? []) {
  const row = parse(html).body.firstElementChild;
  Object.assign($("textarea", row), { value: text, readOnly: false });
  drafts.set(document.adoptNode(row), list);
}

function store() {
  const stored = [...drafts].map(([row, list]) => ({ list, html: row.outerHTML, text: $("textarea", row).value }));
  sessionStorage.setItem("drafts", JSON.stringify(stored));
}

export function showDrafts() {
  for (const [row, id] of drafts) {
    const list = document.getElementById(id);
    if (!list || row.isConnected) continue;
    const twin = twinOf(row, list);
    if (twin) twin.replaceWith(row);
    else if (row.matches(".turn")) continue; // it is on another page of the conversation
    else list.insertBefore(row, $("[data-adder]", list));
  }
}

export function closeDraft(row) {
  row.classList.remove("editing");
  $(".error", row)?.remove();
  drafts.delete(row);
  store();
}

document.addEventListener("click", ({ target }) => {
  const row = target.closest("[data-edit]")?.closest(".item");
  if (!row) return;
  const [field, selection] = [$("textarea", row), getSelection()];
  if (row.matches(".turn") && row.contains(selection.anchorNode)) field.value = String(selection).trim() || field.value;
  row.classList.add("editing");
  drafts.set(row, row.parentElement.id);
  store();
  field.focus();
  field.setSelectionRange(field.value.length, field.value.length);
});

document.addEventListener("input", ({ target }) => target.closest(".editing") && store());

document.addEventListener("reset", ({ target }) => {
  closeDraft(target.closest(".item"));
  target.closest(".item").focus();
});

showDrafts();
$$(".editing textarea").at(-1)?.focus();
