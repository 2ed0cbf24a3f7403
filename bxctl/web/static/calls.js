// Sends a form's call, says what came of it, and lets results follow a form as it is filled in.

import { $, $$, make, step } from "./dom.js";
import { closeDraft } from "./drafts.js";
import { lastAddress } from "./reading.js";
import { load, refresh, swap } from "./updates.js";

const TYPING_MS = 120;
const SLOW_MS = 2000;
const TOAST_MS = 10000;
const STOPPED = "This page cannot reach `bxctl web`. If it has stopped, run it again for a new link.";
const SLOW = "Still waiting for memoryd to answer. Nothing that you typed is lost.";

// Messages

const message = (text) => make("p", {}, ...text.split("`").map((part, at) => (at % 2 ? make("code", {}, part) : part)));

function callForm(label, call, data) {
  const form = make("form", {}, make("button", {}, label));
  Object.assign(form.dataset, data, { call: JSON.stringify(call) });
  return form;
}

let toastTimer;
/** `back` is the page that the action led away from, to which its undo returns. */
function toast({ text, edit, is_reversible, back }) {
  $("#toast").replaceChildren(message(text));
  if (is_reversible) {
    $("#toast").append(callForm("Undo", { op: "undo", id: edit }, back && { next: back, returns: "" }));
    $("#toast button").dataset.shortcut = "u";
  }
  clearTimeout(toastTimer);
  if (text !== SLOW) toastTimer = setTimeout(() => $("#toast").replaceChildren(), TOAST_MS);
}

/** Says why a form's call failed, next to it, with the button that leads on if there is one. */
function complain(form, { text, offer }) {
  const place = form.closest(".item, .causes, .card > header, .card > footer");
  if (!place?.isConnected) return toast({ text });
  const error = make("div", { className: "error", role: "alert" }, message(text));
  if (offer) {
    error.append(...offer.texts.map((text) => make("blockquote", { className: "stored" }, text)));
    error.append(callForm(offer.label, offer.call, { ...form.dataset, warned: "" }));
  }
  $(".error", place)?.remove();
  place.append(error);
  error.scrollIntoView({ block: "nearest" });
}

// Calls

/** Gives the form's call, with each field's value at the place that its name gives, such as `args.text`. */
function callOf(form) {
  const call = JSON.parse(form.dataset.call);
  for (const field of $$("[name]", form.closest(".editing") ?? form)) {
    const path = field.name.split(".");
    const last = path.pop();
    path.reduce((part, key) => part[key], call)[last] = field.type === "checkbox" ? field.checked : field.value;
  }
  return JSON.stringify(call);
}

async function send(form) {
  const row = form.closest(".item");
  const [isDraft, isByKey] = [row?.matches(".editing"), row === document.activeElement];
  const response = await fetch("warned" in form.dataset ? "call?warned" : "call", { method: "POST", body: callOf(form) });
  const isJson = response.headers.get("content-type") === "application/json";
  const answer = isJson ? await response.json() : { text: await response.text() };
  if ($("#toast").textContent === SLOW) $("#toast").replaceChildren();
  if (!response.ok) {
    if (isDraft || !["stale", "not-found"].includes(answer.code) || $("[data-plan]")) return complain(form, answer);
    await refresh({ row });
    if ($("[data-steady=news]")) $("#news").hidden = false;
    return toast(answer);
  }
  if (isDraft) closeDraft(row);
  if (form.dataset.next) {
    sessionStorage.setItem("toast", JSON.stringify({ ...answer, back: "returns" in form.dataset && location.href }));
    return location.replace(lastAddress(form.dataset.next.replace("{note}", answer.note)));
  }
  if (!$(".editing :focus")) form.closest(".item, [data-goes]")?.focus({ preventScroll: true });
  $(".error:not(:has(form))", form.closest(".item, header") ?? form)?.remove();
  form.closest(".causes .error")?.remove(); // its card stays, so nothing else would take it away
  await refresh({ ...answer, row });
  if (isByKey && document.activeElement.matches(".gone")) step(document.activeElement, 1);
  toast(answer);
}

// The second half of a double click would press whatever the first has put under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("[data-call] button")) event.preventDefault();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-call], [data-live]")) return;
  event.preventDefault();
  if (form.matches("[data-live]")) return follow(form, event.submitter);
  if (document.body.ariaBusy) return;
  const fields = $$("textarea", form.closest(".editing") ?? form);
  const slow = setTimeout(toast, SLOW_MS, { text: SLOW });
  document.body.ariaBusy = "true";
  for (const field of fields) field.readOnly = true; // what is typed now would not be saved
  await send(form).catch(() => complain(form, { text: STOPPED }));
  for (const field of fields) field.readOnly = false;
  document.body.ariaBusy = null;
  clearTimeout(slow);
});

if (sessionStorage.getItem("toast")) toast(JSON.parse(sessionStorage.getItem("toast")));
sessionStorage.removeItem("toast");

// Results that follow a form

let typingTimer, latest;
async function follow(form, submitter) {
  const [action, fields] = [form.getAttribute("action"), new URLSearchParams(new FormData(form, submitter))];
  const isPosted = form.method === "post"; // its text must stay out of the browser's history
  clearTimeout(typingTimer);
  latest?.abort();
  const { signal } = (latest = new AbortController());
  try {
    const page = await (isPosted ? load(action, { method: "POST", body: fields, signal }) : load(`${action}?${fields}`, { signal }));
    if (!isPosted) history.replaceState(null, "", `${action}?${fields}`);
    const part = $("#results", page) ? "#results" : "main";
    swap($(part), $(part, page));
  } catch (error) {
    if (error.name !== "AbortError") toast({ text: STOPPED });
  }
}

document.addEventListener("input", ({ target: { form } }) => {
  if (form?.matches(".ask")) $(".plan")?.remove(); // it was made for another text
  if (!form?.matches("[data-live]")) return;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(follow, TYPING_MS, form);
});
