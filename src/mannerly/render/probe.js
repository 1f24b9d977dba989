// Looks at a page, clicks and scrolls, and gives its HTML. The page's own scripts cannot reach it.
globalThis.probe = (() => {
  const UNSEEN = new Set(["SCRIPT", "STYLE", "NOSCRIPT", "TEMPLATE"]);
  const LOADING = /^\s*(loading|please wait)\W*$/i;
  const inert = document.implementation.createHTMLDocument("");

  /** The document and every shadow root in it. */
  function roots() {
    const found = [document];
    for (const root of found) {
      for (const element of root.querySelectorAll("*")) if (element.shadowRoot) found.push(element.shadowRoot);
    }
    return found;
  }

  const all = (selector) => roots().flatMap((root) => [...root.querySelectorAll(selector)]);

  /** The nodes of the body that hold text. */
  function texts() {
    const found = [];
    for (const root of roots()) {
      const walker = document.createTreeWalker(root.body ?? root, NodeFilter.SHOW_TEXT);
      for (let node; (node = walker.nextNode()); ) {
        if (!UNSEEN.has(node.parentNode.nodeName) && node.data.trim()) found.push(node);
      }
    }
    return found;
  }

  /** A copy as it is shown: shadow roots in place of their hosts' children, and slots filled. */
  function flat(node, copies) {
    if (node.nodeName === "TEMPLATE") return inert.importNode(node, true);
    const isSlot = node.nodeName === "SLOT" && node.getRootNode() !== document;
    const copy = isSlot ? inert.createDocumentFragment() : inert.importNode(node, false);
    const children = isSlot ? node.assignedNodes({ flatten: true }) : (node.shadowRoot ?? node).childNodes;
    for (const child of children) copy.append(flat(child, copies));
    copies?.set(node, copy);
    return copy;
  }

  const items = new Map(); // by content, in the order of their coming: the element, and a copy
  const seen = new Set(); // every text so far

  function contentOf(element) {
    const links = [element, ...element.querySelectorAll("a, img")];
    const targets = links.map((link) => link.getAttribute("href") ?? link.getAttribute("src") ?? "");
    return [(element.shadowRoot ?? element).textContent.trim(), ...targets.filter(Boolean)].join("\n");
  }

  function select(selector) {
    try {
      return selector ? all(selector) : [];
    } catch {
      return []; // XPath, or a selector that only the fields' parser knows
    }
  }

  /** Put back the items that a click or a scroll has taken off the page. */
  function restore(selector, copies) {
    const shown = new Map(select(selector).map((element) => [contentOf(element), element]));
    let last = null;
    const first = copies.get(shown.values().next().value);
    for (const [content, { copy }] of items) {
      const present = copies.get(shown.get(content));
      if (!present) last ? last.after(copy) : first ? first.before(copy) : copies.get(document.body).append(copy);
      last = present ?? copy;
    }
  }

  function scrollers() {
    const scrolls = (element) =>
      element.scrollHeight > element.clientHeight + 1 &&
      element.clientHeight > 100 &&
      /auto|scroll/.test(getComputedStyle(element).overflowY);
    return [document.scrollingElement, ...all("*").filter(scrolls)].filter(Boolean);
  }

  return {
    look(waitFor) {
      const nodes = texts();
      return {
        elements: all("*").length,
        characters: nodes.reduce((sum, node) => sum + node.data.trim().length, 0),
        is_busy: !nodes.length || nodes.some((node) => LOADING.test(node.data) && node.parentElement?.checkVisibility()),
        has_awaited: !waitFor || all(waitFor).length > 0,
        has_workers: !dispatchEvent(new Event("mannerly-workers", { cancelable: true })),
        url: location.href,
      };
    },

    /** Remember what is shown. Gives how much has been seen, and how much of that is lost for good. */
    remember(selector) {
      const shown = select(selector);
      const earlier = new Map([...items].map(([content, item]) => [item.element, content]));
      const contents = shown.map(contentOf);
      const present = new Set(contents);
      // An element whose content is wholly new has been used again for another item. Others have only changed.
      shown.forEach((element, at) => {
        const before = earlier.get(element);
        if (before !== undefined && !present.has(before) && isEdit(before, contents[at])) items.delete(before);
      });
      shown.forEach((element, at) => {
        if (items.has(contents[at])) items.get(contents[at]).element = element;
        else if (contents[at]) items.set(contents[at], { element, copy: flat(element) });
      });
      const now = new Set(texts().map((node) => node.data.trim()));
      for (const text of now) seen.add(text);
      return { items: items.size, texts: seen.size, shown: now.size };
    },

    /** The first match that can be clicked, and has not been clicked in vain. */
    click(selector, skipped) {
      const live = all(selector).filter(
        (one) => one.checkVisibility({ visibilityProperty: true }) && !one.matches(':disabled, [aria-disabled="true"]'),
      );
      const target = live[skipped];
      target?.scrollIntoView({ block: "center", behavior: "instant" });
      target?.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, composed: true, view: window }));
      return Boolean(target);
    },

    /** One screen down or to the end, in the page and in each part of it that scrolls. Gives whether any moved. */
    scroll(toEnd) {
      const moved = scrollers().map((element) => {
        const before = element.scrollTop;
        const top = toEnd ? element.scrollHeight : 0.9 * Math.min(element.clientHeight, innerHeight);
        element.scrollBy({ top, behavior: "instant" });
        const isPage = element === document.scrollingElement; // the browser would tell of it with a frame
        (isPage ? document : element).dispatchEvent(new Event("scroll", { bubbles: isPage }));
        return element.scrollTop > before;
      });
      return moved.includes(true);
    },

    /** Null if it has more than `most` characters. */
    html(url, selector, most) {
      let root = document.documentElement;
      const hasMoved = location.href.split("#")[0] !== url && !document.querySelector("base[href]");
      if (root && (hasMoved || items.size || roots().length > 1)) {
        const copies = new Map();
        root = flat(root, copies);
        restore(selector, copies);
        if (hasMoved) root.querySelector("head")?.prepend(Object.assign(inert.createElement("base"), { href: location.href }));
      }
      const html = root?.outerHTML ?? "";
      return html.length > most ? null : html.toWellFormed();
    },
  };

  /** Whether an item has only been added to, or still has the same last link. */
  function isEdit(before, after) {
    const [old, words] = [before, after].map((text) => text.split(/\s+/));
    const kept = new Set(words);
    return old.every((word) => kept.has(word)) || (before.includes("\n") && old.at(-1) === words.at(-1));
  }
})();
