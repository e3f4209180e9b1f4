// Keeps screens up to date, and submits forms without losing the chosen files. The screens also work without it.
import { drawCharts } from "./charts.js";
import { load, morph } from "./morph.js";
import { unfoldTree } from "./tree.js";

const SOON = 250;
const WHILE_BUSY = 1000;
const WHILE_IDLE = 3000;
const UNAVAILABLE = "The server is not responding. This page will update when the server is back.";
const trouble = document.getElementById("trouble");

function showError(message) {
  trouble.textContent = message;
  trouble.hidden = !message;
}

function showDeleted() {
  const home = Object.assign(document.createElement("a"), { href: "/", className: "button", textContent: "Back to crawls" });
  showError("This crawl has been deleted.");
  document.querySelector("main").replaceChildren(trouble, home);
  document.querySelector(".top form")?.remove();
}

function finishScreen() {
  drawCharts();
  unfoldTree();
}

// Updating the element under the pointer during a click would lose the click.
let isPressing = false;
addEventListener("pointerdown", () => (isPressing = true));
for (const name of ["pointerup", "pointercancel", "blur"]) addEventListener(name, () => (isPressing = false));

// A crawl's screen polls only its heading, and reloads when that changes or a result is pending. Other lists always reload.
async function refresh() {
  const heading = document.getElementById("heading");
  let isStale = Boolean(document.querySelector(heading ? "[data-poll]" : "[data-live]"));
  if (heading && !isStale) {
    const response = await load(heading.dataset.source);
    if (response.status === 404) return showDeleted();
    if (!response.ok) return showError(response.message);
    isStale = response.page.getElementById("heading").dataset.version !== heading.dataset.version;
  }
  if (!isStale) return heading && trouble.textContent === UNAVAILABLE && showError("");
  const response = await load(location.href);
  if (response.status === 404 && heading && (await load(heading.dataset.source)).status === 404) return showDeleted();
  showError(response.ok ? "" : response.message);
  if (!response.ok || isPressing) return;
  for (const region of document.querySelectorAll("[data-live]")) morph(region, response.page.getElementById(region.id) ?? region);
  finishScreen();
}

async function poll() {
  if (!document.hidden) await refresh().catch(() => showError(UNAVAILABLE));
  setTimeout(poll, document.querySelector("[data-poll]") ? WHILE_BUSY : WHILE_IDLE);
}

async function send(form, submitter) {
  const response = await load(form.action, { method: "POST", body: new FormData(form, submitter) });
  if (response.status === 204) return location.assign(response.headers.get("Location"));
  const marked = response.page.getElementById(form.id);
  if (marked) morph(form, marked);
  else Object.assign(form.querySelector("[role=alert]"), { textContent: response.message, hidden: false });
  (form.querySelector("[aria-invalid]") ?? form.querySelector("[role=alert]:not([hidden])") ?? form.querySelector(".primary")).focus();
  return false;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post" || !form.querySelector("[role=alert]")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    if ((await send(form, event.submitter)) !== false) return; // The browser is navigating to the next screen.
  } catch {
    const message = "The form could not be sent. The server may be down, or a chosen file may have changed or be larger than 20 MB.";
    Object.assign(form.querySelector("[role=alert]"), { textContent: message, hidden: false }).focus();
  }
  form.ariaBusy = null;
});

// The Back button may restore a screen from the browser's cache with its form still marked as busy.
addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.ariaBusy = null)));

// It would also restore the filter that was chosen next, above the rows of the earlier one.
addEventListener("pageshow", ({ persisted }) => persisted && document.querySelectorAll("form[autocomplete=off]").forEach((form) => form.reset()));

document.addEventListener("click", (event) => {
  const question = event.target.dataset?.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A redirect check needs the list, which is otherwise folded away.
document.querySelector("[name=goal][value=redirects]")?.addEventListener("change", () => (document.getElementById("url-list").open = true));

finishScreen();
setTimeout(poll, document.querySelector("[data-poll]") ? SOON : WHILE_IDLE);
