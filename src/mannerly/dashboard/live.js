// Keeps the page fresh. The server draws all of it; this changes only the nodes that differ, so the scroll
// position, the focus, a selection, an open table and the search box stay as they are.

const EVERY_MS = 2000;
const TIMEOUT_MS = 30000;

const pause = document.querySelector("#pause");
const stale = document.querySelector("#stale");
const search = document.querySelector("input[type=search]");
let isPaused = false;

const isAlike = (a, b) => a.nodeName === b.nodeName && a.id === b.id;

function morph(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType === Node.TEXT_NODE) {
    shown.data = fresh.data;
    return;
  }
  for (const { name } of [...shown.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const wanted = [...fresh.childNodes];
  for (const child of [...shown.children]) {
    if (child.id && !wanted.some((node) => isAlike(node, child))) child.remove();
  }
  wanted.forEach((node, index) => {
    const child = shown.childNodes[index];
    if (child && isAlike(child, node)) morph(child, node);
    else if (child && !child.id) child.replaceWith(node);
    else shown.insertBefore(node, child ?? null);
  });
  while (shown.childNodes.length > wanted.length) shown.lastChild.remove();
}

function warn(message) {
  if (stale.textContent !== message) stale.textContent = message; // or a screen reader would repeat it
}

async function refresh() {
  const address = location.href;
  let response, text;
  try {
    response = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    text = await response.text();
  } catch {
    return warn("Not updating: mannerly serve does not answer.");
  }
  if (address !== location.href) return;
  const fresh = new DOMParser().parseFromString(text, "text/html");
  if (!fresh.querySelector("main")) return warn(`Not updating. ${text}`);
  warn(response.ok ? "" : `Not updating. ${fresh.querySelector("#trouble .prose").textContent}`);
  document.title = fresh.title;
  for (const part of document.querySelectorAll("main, #jobs, #views, #asked, #filtered")) {
    morph(part, fresh.querySelector(part.id ? `#${part.id}` : "main"));
  }
}

function keepFresh() {
  setTimeout(async () => {
    if (!isPaused && !document.hidden) await refresh();
    keepFresh();
  }, EVERY_MS);
}

pause.hidden = false;
pause.addEventListener("click", () => {
  isPaused = !isPaused;
  pause.textContent = isPaused ? "Resume updates" : "Pause updates";
});

document.addEventListener("click", (event) => {
  const span = event.target.closest("#traffic nav a");
  if (!span || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.replaceState(null, "", span.href);
  refresh();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
  search.select();
});

keepFresh();
