// A browser draws frames by the real clock, and none reliably while the page's clock stands still.
// So what waits for a frame is driven by the page's own timers here, and nothing need be drawn.
(() => {
  const FRAME = 20; // milliseconds
  const { setTimeout, clearTimeout } = window;

  Object.defineProperties(Document.prototype, {
    hidden: { get: () => false },
    visibilityState: { get: () => "visible" },
  });
  window.requestAnimationFrame = (callback) => setTimeout(() => callback(performance.now()), FRAME);
  window.requestIdleCallback = (callback) =>
    setTimeout(() => callback({ didTimeout: false, timeRemaining: () => 50 }), FRAME);
  window.cancelAnimationFrame = window.cancelIdleCallback = (id) => clearTimeout(id);

  const active = new Set();
  const changes = new MutationObserver(() => schedule(FRAME));
  let timer, dueAt;

  function schedule(delay) {
    if (!active.size || dueAt <= performance.now() + delay) return;
    clearTimeout(timer);
    dueAt = performance.now() + delay;
    timer = setTimeout(() => {
      dueAt = undefined;
      schedule(1000); // for what no mutation tells of, such as a style sheet that has come
      for (const notify of [...active]) notify();
    }, delay);
  }
  addEventListener("scroll", () => schedule(FRAME), true);

  /** `measure` gives a target's state and its entry. The callback gets those whose state has changed. */
  class Observer {
    #states = new Map();
    #notify;

    constructor(callback, measure) {
      this.#notify = () => {
        const entries = [];
        for (const [target, before] of this.#states) {
          const [state, entry] = measure(target);
          this.#states.set(target, state);
          if (state !== before) entries.push(entry);
        }
        try {
          if (entries.length) callback.call(this, entries, this);
        } catch (error) {
          reportError(error);
        }
      };
    }

    observe(target) {
      if (!(target instanceof Element)) throw new TypeError("parameter 1 is not of type 'Element'");
      if (!this.#states.has(target)) this.#states.set(target, undefined);
      active.add(this.#notify);
      changes.observe(document, { subtree: true, childList: true, attributes: true });
      schedule(FRAME);
    }

    unobserve(target) {
      this.#states.delete(target);
      if (!this.#states.size) active.delete(this.#notify);
    }

    disconnect() {
      this.#states.clear();
      active.delete(this.#notify);
    }

    takeRecords() {
      return [];
    }
  }

  function overlap(one, other) {
    const [left, top] = [Math.max(one.left, other.left), Math.max(one.top, other.top)];
    const [right, bottom] = [Math.min(one.right, other.right), Math.min(one.bottom, other.bottom)];
    return right >= left && bottom >= top ? new DOMRect(left, top, right - left, bottom - top) : null;
  }

  function boundsOf(root, margin) {
    const box = root instanceof Element ? root.getBoundingClientRect() : new DOMRect(0, 0, innerWidth, innerHeight);
    const [top, right = top, bottom = top, left = right] = margin.trim().split(/\s+/);
    const pixels = (length, whole) => (parseFloat(length) || 0) * (length.endsWith("%") ? whole / 100 : 1);
    const [up, down] = [top, bottom].map((length) => pixels(length, box.height));
    const [before, after] = [left, right].map((length) => pixels(length, box.width));
    return new DOMRect(box.x - before, box.y - up, box.width + before + after, box.height + up + down);
  }

  function intersection(target, { root, rootMargin, thresholds }) {
    const box = target.getBoundingClientRect();
    const rootBounds = boundsOf(root, rootMargin);
    let seen = target.getClientRects().length ? overlap(box, rootBounds) : null;
    for (let up = target.parentElement; seen && up && up !== root && up !== document.body; up = up.parentElement) {
      if (getComputedStyle(up).overflowY !== "visible") seen = overlap(seen, up.getBoundingClientRect());
    }
    const area = box.width * box.height;
    const ratio = !seen ? 0 : area ? Math.min((seen.width * seen.height) / area + 1e-6, 1) : 1;
    const passed = seen ? thresholds.filter((threshold) => threshold <= ratio).length : 0;
    const entry = {
      target,
      rootBounds,
      time: performance.now(),
      boundingClientRect: box,
      intersectionRect: seen ?? new DOMRect(),
      intersectionRatio: ratio,
      isIntersecting: passed > 0,
    };
    return [passed, entry];
  }

  function size(target) {
    const style = getComputedStyle(target);
    const padding = (...sides) => sides.reduce((sum, side) => sum + (parseFloat(style[`padding${side}`]) || 0), 0);
    const width = Math.max(target.clientWidth - padding("Left", "Right"), 0);
    const height = Math.max(target.clientHeight - padding("Top", "Bottom"), 0);
    const content = [{ inlineSize: width, blockSize: height }];
    const entry = {
      target,
      contentRect: new DOMRect(padding("Left"), padding("Top"), width, height),
      contentBoxSize: content,
      devicePixelContentBoxSize: content,
      borderBoxSize: [{ inlineSize: target.offsetWidth ?? width, blockSize: target.offsetHeight ?? height }],
    };
    return [`${width} ${height}`, entry];
  }

  window.IntersectionObserver = class IntersectionObserver extends Observer {
    constructor(callback, options) {
      super(callback, (target) => intersection(target, this));
      this.root = options?.root ?? null;
      this.rootMargin = options?.rootMargin || "0px";
      this.thresholds = [options?.threshold ?? 0].flat();
    }
  };

  window.ResizeObserver = class ResizeObserver extends Observer {
    constructor(callback) {
      super(callback, size);
    }
  };
})();
