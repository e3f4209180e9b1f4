// Screens work without this file. It keeps them current, and sends forms without losing the chosen files.
import { drawCharts } from "./charts.js";
import { load, morph } from "./morph.js";
import { unfoldTree } from "./tree.js";

const SOON = 250;
const WHILE_BUSY = 1000;
const WHILE_IDLE = 3000;
const AWAY = "The server does not answer. This page will catch up when it does.";
const trouble = document.getElementById("trouble");

function showTrouble(message) {
  trouble.textContent = message;
  trouble.hidden = !message;
}

function showDeleted() {
  const home = Object.assign(document.createElement("a"), { href: "/", className: "button", textContent: "Back to the crawls" });
  showTrouble("This crawl has been deleted.");
  document.querySelector("main").replaceChildren(trouble, home);
  document.querySelector(".top form")?.remove();
}

function finishScreen() {
  drawCharts();
  unfoldTree();
}

// Changing what is under the pointer would lose the click.
let isPressing = false;
addEventListener("pointerdown", () => (isPressing = true));
for (const name of ["pointerup", "pointercancel", "blur"]) addEventListener(name, () => (isPressing = false));

// A screen that waits for something is loaded again. Any other asks only for its crawl's heading, until that changes.
async function refresh() {
  const heading = document.getElementById("heading");
  let isStale = Boolean(document.querySelector("[data-poll]"));
  if (heading && !isStale) {
    const answer = await load(heading.dataset.source);
    if (answer.status === 404) return showDeleted();
    if (!answer.ok) return showTrouble(answer.message);
    isStale = answer.page.getElementById("heading").dataset.version !== heading.dataset.version;
  }
  if (!isStale) return heading && trouble.textContent === AWAY && showTrouble("");
  const answer = await load(location.href);
  if (answer.status === 404 && heading && (await load(heading.dataset.source)).status === 404) return showDeleted();
  showTrouble(answer.ok ? "" : answer.message);
  if (!answer.ok || isPressing) return;
  for (const region of document.querySelectorAll("[data-live]")) morph(region, answer.page.getElementById(region.id) ?? region);
  finishScreen();
}

async function poll() {
  if (!document.hidden) await refresh().catch(() => showTrouble(AWAY));
  setTimeout(poll, document.querySelector("[data-poll]") ? WHILE_BUSY : WHILE_IDLE);
}

async function send(form) {
  const answer = await load(form.action, { method: "POST", body: new FormData(form) });
  if (answer.status === 204) return location.assign(answer.headers.get("Location"));
  const marked = answer.page.getElementById(form.id);
  if (marked) morph(form, marked);
  else Object.assign(form.querySelector("[role=alert]"), { textContent: answer.message, hidden: false });
  (form.querySelector("[aria-invalid]") ?? form.querySelector("[role=alert]")).focus();
  return false;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post" || !form.querySelector("[role=alert]")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    if ((await send(form)) !== false) return; // the next screen is on its way
  } catch {
    const message = "The form could not be sent: the server does not answer, a file has changed, or it is over 20 MB.";
    Object.assign(form.querySelector("[role=alert]"), { textContent: message, hidden: false }).focus();
  }
  form.ariaBusy = null;
});

// Back may bring a screen from the browser's memory, with its form still busy.
addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.ariaBusy = null)));

document.addEventListener("click", (event) => {
  const question = event.target.dataset?.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

finishScreen();
setTimeout(poll, document.querySelector("[data-poll]") ? SOON : WHILE_IDLE);
