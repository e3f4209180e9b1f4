// Fetches a screen, and updates the current document to match it.

export async function load(address, options = {}) {
  // `fetch` rejects URLs that contain user:password@.
  const url = Object.assign(new URL(address, location.href), { username: "", password: "" });
  const reply = await fetch(url, { ...options, headers: { "X-Requested-With": "fetch" } });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const message = (page.getElementById("message") ?? page.body).textContent.slice(0, 500);
  return { ok: reply.ok, status: reply.status, headers: reply.headers, page, message };
}

// Changes only the nodes that differ, which preserves focus, selection, typed text and open <details>.
export function morph(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  const isSameKind = node.nodeName === fresh.nodeName && node.nodeType === Node.ELEMENT_NODE;
  if (!isSameKind || "chart" in node.dataset !== "chart" in fresh.dataset) return node.replaceWith(fresh);
  if ("chart" in node.dataset) {
    for (const { name, value } of fresh.attributes) node.setAttribute(name, value);
    return; // The chart library owns its children.
  }
  for (const { name } of [...node.attributes]) if (!fresh.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  const children = [...node.childNodes];
  const freshChildren = [...fresh.childNodes];
  freshChildren.forEach((child, index) => (children[index] ? morph(children[index], child) : node.append(child)));
  children.slice(freshChildren.length).forEach((child) => child.remove());
}
