// Looks at a page, clicks and scrolls, and gives its HTML. The page's own scripts cannot reach it.
globalThis.probe = (() => {
  const UNSEEN = new Set(["SCRIPT", "STYLE", "NOSCRIPT", "TEMPLATE"]);
  const LOADING = /^\s*(loading|please wait)\W*$/i;
  const PLACEHOLDER = '[aria-busy="true"], [class*="skeleton" i], [class*="shimmer" i]';
  const BLOCKS = "p, div, section, article, header, footer, figure, blockquote, pre, table, ul, ol, li, dl, h1, h2, h3, h4, h5, h6";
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

  const items = new Map(); // by content, in the order of their coming: the element, where it stood, and a copy
  const seen = new Set(); // every text so far

  /** `says` is its text and links, and `content` has its pictures too. */
  function describe(element) {
    const values = (selector, read) => [element, ...element.querySelectorAll(selector)].map(read).filter(Boolean);
    const text = (element.shadowRoot ?? element).textContent.trim();
    const links = values("a", (link) => link.getAttribute("href"));
    const pictures = values("img", (image) => image.getAttribute("data-src") ?? image.getAttribute("src"));
    const says = [text, ...links].join("\n").trim();
    const isPlaceholder = LOADING.test(text) || element.matches(PLACEHOLDER);
    return { element, links, says, content: isPlaceholder ? "" : [says, ...pictures].join("\n").trim() };
  }

  /** Whether an element's item has only changed, or the element has been used again for another item. */
  function isEdit(before, after, counts) {
    const isAddedTo = (part) => {
      const words = new Set(after[part].split(/\s+/));
      return before[part].split(/\s+/).every((word) => words.has(word));
    };
    const isOwn = (mark) => counts.get(mark) === 1;
    const hasOwnLink = items.size > 1 && before.links.some((link) => isOwn(link) && after.links.includes(link));
    return hasOwnLink || isAddedTo(before.says && isOwn(before.says) ? "says" : "content");
  }

  /** How many of the items have each link, and each text with its links. */
  function countMarks() {
    const counts = new Map();
    for (const { says, links } of items.values()) {
      for (const mark of new Set([says, ...links])) counts.set(mark, (counts.get(mark) ?? 0) + 1);
    }
    return counts;
  }

  const parentOf = (element) => element.parentElement ?? element.parentNode?.host;
  const ancestors = (element) => (parentOf(element) ? [parentOf(element), ...ancestors(parentOf(element))] : []);

  function select(selector) {
    try {
      return selector ? all(selector) : [];
    } catch {
      return []; // XPath, or a selector that only the fields' parser knows
    }
  }

  /** Put back the items that a click or a scroll has taken off the page. */
  function restore(selector, copies) {
    const shown = new Map(select(selector).map((element) => [describe(element).content, element]));
    shown.delete("");
    let last = null;
    const first = copies.get(shown.values().next().value);
    for (const [content, { copy, above }] of items) {
      const present = copies.get(shown.get(content));
      if (!present) last ? last.after(copy) : first ? first.before(copy) : holder(above, copies).append(copy);
      last = present ?? copy;
    }
  }

  /** The copy of an item's parent. Those of its ancestors that are gone are put back, since selectors name them. */
  function holder([parent, ...above], copies) {
    if (!parent) return copies.get(document.body);
    if (!copies.has(parent)) copies.set(parent, holder(above, copies).appendChild(inert.importNode(parent, false)));
    return copies.get(parent);
  }

  /** What only a script can nest, such as a link in a link, and a parser would move out again. */
  function misnested(root) {
    const inParagraph = [...root.querySelectorAll(`p :is(${BLOCKS})`)];
    const outermost = inParagraph.filter((block) => block.parentElement.closest(BLOCKS).matches("p"));
    return [...root.querySelectorAll("a a, button button"), ...outermost];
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
      const shown = select(selector).map(describe).filter(({ content }) => content);
      const earlier = new Map([...items.values()].map((item) => [item.element, item]));
      const [present, counts] = [new Set(shown.map(({ content }) => content)), countMarks()];
      const edited = shown.filter((item) => {
        const before = earlier.get(item.element);
        return before && !present.has(before.content) && isEdit(before, item, counts);
      });
      const changes = new Map(edited.map((item) => [earlier.get(item.element), item]));
      const kept = [...items.values()].map((item) => changes.get(item) ?? item);
      items.clear();
      for (const item of [...kept, ...shown]) {
        const copy = items.get(item.content)?.copy ?? item.copy ?? flat(item.element);
        items.set(item.content, { ...item, copy, above: item.above ?? ancestors(item.element) });
      }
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
      for (const fallback of all("noscript")) fallback.remove(); // a parser would take its text for elements
      if (root && (hasMoved || items.size || roots().length > 1 || misnested(root).length)) {
        const copies = new Map();
        root = flat(root, copies);
        restore(selector, copies);
        for (const inner of misnested(root)) {
          const boundary = inert.createElement("applet"); // a parser closes nothing across it
          inner.replaceWith(boundary);
          boundary.append(inner);
        }
        if (hasMoved) root.querySelector("head")?.prepend(Object.assign(inert.createElement("base"), { href: location.href }));
      }
      const html = root?.outerHTML ?? "";
      return html.length > most ? null : html.toWellFormed();
    },
  };
})();
