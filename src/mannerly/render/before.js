// Runs in each document, before its own scripts.
(() => {
  // These would outlive their page.
  delete Navigator.prototype.serviceWorker;
  delete globalThis.SharedWorker;

  // What a closed shadow root shows is a part of the page too.
  const attach = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    return attach.call(this, { ...options, mode: "open" });
  };

  // This is how probe.js learns of a worker that is still starting.
  window.Worker = class Worker extends window.Worker {
    constructor(...given) {
      super(...given);
      addEventListener("mannerly-workers", (event) => event.preventDefault());
    }
  };

  // A page is over when its HTML has been taken.
  for (const farewell of ["beforeunload", "pagehide", "unload", "visibilitychange"]) {
    addEventListener(farewell, (event) => event.stopImmediatePropagation(), true);
  }

  // The tab is used again, and these belong to the tab.
  if (window === top) {
    window.name = "";
    try {
      sessionStorage.clear();
    } catch {} // a sandboxed page has none
  }
})();
