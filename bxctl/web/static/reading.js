// Helps with reading: a way to copy code, the very turn that was asked for, and the way back to a list.

import { $, $$, make } from "./dom.js";

/** Gives a list's address with the filters that it last had in this tab, and any other address as it is. */
export const lastAddress = (page) => page + (sessionStorage.getItem(`filters of ${page}`) ?? "");

function dress() {
  for (const block of $$(".code:not(a .code, :has(.copy))")) block.prepend(make("button", { className: "copy" }, "Copy"));
  if ($("[data-remembered]")) sessionStorage.setItem(`filters of ${location.pathname.split("/").pop()}`, location.search);
  for (const link of $$("a.back")) link.setAttribute("href", lastAddress(link.getAttribute("href")));
}

document.addEventListener("shown", dress);
dress();

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  await navigator.clipboard.writeText($("code", target.parentElement).textContent);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

// The browser has scrolled to the turn by then, but the words that were sought may stand far down in it.
addEventListener("load", () => {
  const isArrival = performance.getEntriesByType("navigation")[0].type === "navigate";
  if (isArrival) $(":target mark")?.scrollIntoView({ block: "nearest" });
});
