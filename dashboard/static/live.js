// Pages work without this file. It keeps them current, unfolds the tree, and asks before a crawl is cancelled.
"use strict";

const POLL_MILLISECONDS = 1000;

async function load(address) {
  const reply = await fetch(address);
  if (!reply.ok) throw new Error(reply.statusText);
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

let isPressing = false;
addEventListener("pointerdown", () => (isPressing = true));
for (const name of ["pointerup", "pointercancel", "blur"]) addEventListener(name, () => (isPressing = false));

// Only what differs is touched, so focus, selection and a click under way are left alone.
function update(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeName !== fresh.nodeName || node.nodeType !== Node.ELEMENT_NODE) return node.replaceWith(fresh);
  for (const { name } of [...node.attributes]) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) node.setAttribute(name, value);
  const children = [...node.childNodes];
  const freshChildren = [...fresh.childNodes];
  freshChildren.forEach((child, index) => (children[index] ? update(children[index], child) : node.append(child)));
  children.slice(freshChildren.length).forEach((child) => child.remove());
}

async function poll() {
  const offline = document.getElementById("offline");
  if (!document.hidden && document.querySelector("[data-poll]")) {
    try {
      const fresh = await load(location.href);
      for (const region of isPressing ? [] : document.querySelectorAll("[data-live]")) {
        update(region, fresh.getElementById(region.id));
      }
      offline.hidden = true;
    } catch {
      offline.hidden = false;
    }
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

async function branchesAt(address) {
  try {
    const list = (await load(address)).getElementById("branches");
    list.removeAttribute("id");
    return list;
  } catch {
    location.href = address;
  }
}

async function unfold(folder) {
  const address = folder.open && folder.dataset.source;
  if (!address) return;
  delete folder.dataset.source;
  folder.append((await branchesAt(address)) ?? "");
}

document.addEventListener("toggle", (event) => unfold(event.target), true);
document.querySelectorAll("details[open]").forEach(unfold);

document.addEventListener("click", async (event) => {
  const { confirm: question, more } = event.target.dataset ?? {};
  if (question && !confirm(question)) event.preventDefault();
  if (more !== undefined) {
    event.preventDefault();
    const items = [...((await branchesAt(event.target.href))?.children ?? [])];
    event.target.parentElement.replaceWith(...items);
    items[0]?.querySelector("a, summary")?.focus();
  }
});

setTimeout(poll, POLL_MILLISECONDS);
