// Sends a form's call, and brings the page up to date without losing the owner's place or draft.

const RETRY_MS = 1500;
const TYPING_MS = 120;
const TOAST_MS = 10000;
const STOPPED = "This page cannot reach `bxctl web`. If it has stopped, run it again for a new link.";

const $ = (selector, within = document) => within.querySelector(selector);
export const items = () => [...document.querySelectorAll("main .item")];

async function load(address, signal) {
  const text = await (await fetch(address, { signal })).text();
  const page = new DOMParser().parseFromString(text, "text/html");
  if (!$("main", page)) throw new Error(text);
  return page;
}

// Messages

function message(text, className) {
  const line = Object.assign(document.createElement("p"), { className });
  const code = (part) => Object.assign(document.createElement("code"), { textContent: part });
  line.append(...text.split("`").map((part, at) => (at % 2 ? code(part) : part)));
  return line;
}

let toastTimer;
function toast({ text, undo }) {
  $("#toast").replaceChildren(message(text));
  if (undo) {
    const form = document.createElement("form");
    form.dataset.call = JSON.stringify({ op: "undo", id: undo });
    form.appendChild(Object.assign(document.createElement("button"), { textContent: "Undo" })).dataset.shortcut = "u";
    $("#toast").append(form);
  }
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => $("#toast").replaceChildren(), TOAST_MS);
}

function complain(place, text) {
  $(".error")?.remove();
  if (!place?.isConnected) return toast({ text });
  place.appendChild(message(text, "error")).role = "alert";
}

// Editing in place

function edit(item, text) {
  item.classList.add("editing");
  const field = $("textarea", item);
  if (text !== undefined) field.value = text;
  field.focus();
  field.setSelectionRange(field.value.length, field.value.length);
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-edit]")) edit(target.closest(".item"));
});

document.addEventListener("reset", ({ target }) => {
  const item = target.closest(".item");
  item.classList.remove("editing");
  $(".error", item)?.remove();
  item.focus();
});

// Bringing the page up to date

/** Put `fresh` in the place of `old`. A draft moves along, or to its list's last row if its item has gone. */
function swap(old, fresh) {
  const focused = document.activeElement.closest(".item");
  const position = items().indexOf(focused);
  const drafts = [...old.querySelectorAll(".editing")];
  for (const { id } of old.querySelectorAll("details[open]")) $(`#${id}`, fresh)?.setAttribute("open", "");
  old.replaceWith(fresh);
  if (focused) (document.getElementById(focused.id) ?? items()[position] ?? items().at(-1))?.focus({ preventScroll: true });
  for (const draft of drafts) {
    const adder = $("[data-adder]", draft.parentElement);
    const home = [draft, adder].map((it) => document.getElementById(it?.id)).find((it) => it?.matches(":not(.editing)"));
    if (!home) {
      fresh.prepend(draft);
      $("textarea", draft).focus(); // or the next keys would act as shortcuts
      continue;
    }
    edit(home, $("textarea", draft).value);
    home.append(...draft.querySelectorAll(".error"));
  }
}

async function refresh() {
  const page = await load(location.href);
  $("#nav").replaceWith($("#nav", page));
  swap($("main"), $("main", page));
  document.title = page.title;
}

setInterval(() => $("[data-away]") && refresh().catch(() => {}), RETRY_MS);
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && $(".today-page")) refresh().catch(() => {});
});

// Calls

/** The form's call, with each field's value at the place that its name gives, such as `args.text`. */
function callOf(form) {
  const call = JSON.parse(form.dataset.call);
  for (const field of form.querySelectorAll("[name]")) {
    const path = field.name.split(".");
    const last = path.pop();
    path.reduce((part, key) => part[key], call)[last] = field.type === "checkbox" ? field.checked : field.value;
  }
  return JSON.stringify(call);
}

async function send(form) {
  const item = form.closest(".item");
  const response = await fetch("call", { method: "POST", body: callOf(form) });
  const isJson = response.headers.get("content-type") === "application/json";
  const answer = isJson ? await response.json() : { text: await response.text() };
  if (!response.ok) {
    const isDraft = form.matches(".editor");
    const isOutdated = answer.code === "stale" || answer.code === "not-found";
    complain(isOutdated && !isDraft ? null : item, answer.text + (isDraft ? " Your text is kept here." : ""));
    if (isOutdated) await refresh();
  } else if (form.dataset.next) {
    sessionStorage.setItem("toast", JSON.stringify(answer));
    location.replace(form.dataset.next.replace("{note}", answer.note));
  } else {
    item?.classList.remove("editing");
    await refresh();
    toast(answer);
  }
}

// The second half of a double click would decide the next item, which has just moved under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("[data-call] button")) event.preventDefault();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.matches("[data-live]")) return event.preventDefault();
  if (!form.dataset.call) return;
  event.preventDefault();
  if (document.body.ariaBusy) return;
  document.body.ariaBusy = "true";
  await send(form).catch(() => complain(form.closest(".item"), STOPPED));
  document.body.ariaBusy = null;
});

if (sessionStorage.getItem("toast")) toast(JSON.parse(sessionStorage.getItem("toast")));
sessionStorage.removeItem("toast");

// Results that follow a form as it is filled in

let typingTimer, latest;
async function follow(form) {
  const address = `${form.getAttribute("action")}?${new URLSearchParams(new FormData(form))}`;
  latest?.abort();
  latest = new AbortController();
  try {
    const page = await load(address, latest.signal);
    history.replaceState(null, "", address);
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
