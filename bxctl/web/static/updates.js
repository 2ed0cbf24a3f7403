// Brings the page up to date, and moves nothing under the owner's hands.
//
// A row that has gone stays in its place, greyed. A list that is `data-steady` is one to decide on:
// nothing joins it, and its buttons keep the calls that they were first shown with.

import { $, $$, parse, twinOf } from "./dom.js";
import { showDrafts } from "./drafts.js";

const RETRY_MS = 1500;

export async function load(address, options) {
  const text = await (await fetch(address, options)).text();
  const page = parse(text);
  if (!$("main", page)) throw new Error(text);
  return page;
}

function setGone(row, isGone) {
  row.classList.toggle("gone", isGone);
  for (const button of $$("button", row)) button.disabled = Boolean(button.closest(".gone"));
  return row;
}

/** Gives `fresh` the order of `list`. What a draft was saved as takes that draft's place. */
function keepOrder(list, fresh, { row: acted, edit, note }) {
  const arrivals = new Set([...fresh.children].filter((row) => !twinOf(row, list)));
  const rows = [...list.children].map((row) => {
    const heir = row === acted && [...arrivals].find(({ dataset }) => [edit, note].includes(dataset.by));
    const kept = twinOf(row, fresh) || heir || setGone(row.cloneNode(true), true);
    arrivals.delete(kept);
    return kept;
  });
  fresh.replaceChildren(...rows);
  for (const row of arrivals) fresh.insertBefore(row, $("[data-adder]", fresh));
  return rows[[...list.children].indexOf(acted)];
}

/** Scrolls so that a row stands where its forerunner stood, even on a short page. */
function holdAt(row, top) {
  const distance = row.getBoundingClientRect().top - top;
  if (distance > 0) document.body.style.minHeight = `${scrollY + distance + innerHeight}px`;
  scrollBy(0, distance);
}

/** Puts `fresh` in the place of `old`. `done` is the owner's action that led to this, if there was one. */
export function swap(old, fresh, done) {
  const focused = document.activeElement;
  const [focusedRow, top] = [focused.closest(".item") ?? focused, done?.row?.getBoundingClientRect().top];
  const hadFocus = old.contains(focused) || focused === document.body;
  let heir;
  for (const details of $$("details[open]", old)) twinOf(details, fresh)?.setAttribute("open", "");
  for (const list of done ? $$("[data-rows]", old) : []) {
    if (twinOf(list, fresh)) heir = keepOrder(list, twinOf(list, fresh), done) ?? heir;
  }
  old.replaceWith(fresh);
  showDrafts();
  heir ??= done?.row && twinOf(done.row);
  if (heir) holdAt(heir, top);
  if (hadFocus) (focused.isConnected && focused !== document.body ? focused : (heir ?? twinOf(focusedRow) ?? $("main"))).focus({ preventScroll: true });
  settle();
}

function settle() {
  const address = $("[data-address]")?.dataset.address;
  if (address) history.replaceState(null, "", address);
  document.dispatchEvent(new Event("shown"));
}

export async function refresh(done) {
  const address = location.href;
  const page = await load(address);
  if (address !== location.href || ($("[data-away]", page) && !$("[data-away]"))) return;
  $("#nav [href=review]").replaceChildren(...$("#nav [href=review]", page).childNodes);
  const [steady, fresh] = [$("[data-steady]"), $("[data-steady]", page)];
  if (!(steady && fresh)) return swap($("main"), $("main", page), done);
  if (!$(".item", steady) || !$(".item", fresh)) return swap(steady, fresh); // nothing to mistake for another
  for (const row of $$(".item[id], [data-goes]", steady)) setGone(row, !twinOf(row, fresh));
  for (const actions of $$(".item > .actions", steady)) {
    if (!actions.closest(".gone")) delete actions.dataset.outcome;
    else actions.dataset.outcome ??= actions.parentElement === done?.row && done.text ? done.text : "No longer waiting.";
  }
  $("#news").hidden = !steady.dataset.steady || $$(".item[id]", fresh).every((row) => twinOf(row, steady));
}

const quietly = () => refresh().catch(() => {});
setInterval(() => $("[data-away]") && quietly(), RETRY_MS);
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && !document.body.ariaBusy && !$(".editing, .error, [data-plan]")) quietly();
});
settle();
