// Expands the tree's folders in place, and remembers which are open for the rest of the session.
import { load } from "./morph.js";

const key = `open folders of ${location.pathname}`;
const opened = new Set(JSON.parse(sessionStorage.getItem(key) ?? "[]"));

async function entriesAt(address) {
  for (;;) {
    const { ok, page } = await load(address);
    if (!ok || !page.querySelector("[data-poll]")) return page.getElementById("branches");
    await new Promise((done) => setTimeout(done, 300));
  }
}

async function unfold(folder) {
  if (folder.ariaBusy || folder.querySelector("ul")) return;
  folder.ariaBusy = "true";
  const list = await entriesAt(folder.dataset.folder).catch(() => null);
  folder.ariaBusy = null;
  if (!list) return; // The folder's link still works, and shows any error.
  const way = folder.querySelector("p");
  list.removeAttribute("id");
  way.before(list);
  const [shown, total] = [list.children.length, Number(list.dataset.total)];
  way.hidden = shown >= total;
  way.prepend(`${shown} of ${total.toLocaleString("en")} entries. `);
  unfoldTree();
}

export function unfoldTree() {
  for (const folder of document.querySelectorAll("[data-folder]")) {
    if (opened.has(folder.dataset.folder)) folder.open = true;
    if (folder.open) unfold(folder);
  }
}

document.addEventListener(
  "toggle",
  ({ target: folder }) => {
    if (!folder.dataset.folder) return;
    opened[folder.open ? "add" : "delete"](folder.dataset.folder);
    sessionStorage.setItem(key, JSON.stringify([...opened]));
    if (folder.open) unfold(folder);
  },
  true,
);
