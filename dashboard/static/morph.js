// Loads a screen, and changes the open one to match it.

export async function load(address, options = {}) {
  // An address that was opened with user:password@ in it cannot be fetched as it stands.
  const url = Object.assign(new URL(address, location.href), { username: "", password: "" });
  const reply = await fetch(url, { ...options, headers: { "X-Requested-With": "fetch" } });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const message = (page.getElementById("message") ?? page.body).textContent.slice(0, 500);
  return { ok: reply.ok, status: reply.status, headers: reply.headers, page, message };
}

// Only what differs is touched, so focus, selection, typed text and open folds are left alone.
export function morph(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  const isSameKind = node.nodeName === fresh.nodeName && node.nodeType === Node.ELEMENT_NODE;
  if (!isSameKind || "chart" in node.dataset !== "chart" in fresh.dataset) return node.replaceWith(fresh);
  if ("chart" in node.dataset) {
    for (const { name, value } of fresh.attributes) node.setAttribute(name, value);
    return; // the rest of it belongs to the chart library
  }
  for (const { name } of [...node.attributes]) if (!fresh.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  const children = [...node.childNodes];
  const freshChildren = [...fresh.childNodes];
  freshChildren.forEach((child, index) => (children[index] ? morph(children[index], child) : node.append(child)));
  children.slice(freshChildren.length).forEach((child) => child.remove());
}
