// What the report shows is in its address, as `#at=explorer&example=…`, so a link, a reload and Back all keep it.
// `at` is the id of the element to scroll to.
const Address = (() => {
  "use strict";
  const listeners = [];
  const links = new Map(); // each link within the page, and what it changes

  const parse = (hash) => Object.fromEntries(new URLSearchParams(hash.includes("=") ? hash.slice(1) : `at=${hash.slice(1)}`));
  const read = () => parse(location.hash);

  function changed(changes) {
    const url = new URL(location.href);
    url.hash = new URLSearchParams(Object.entries({ ...read(), ...changes }).filter(([, value]) => value));
    return url;
  }

  function relink() {
    for (const [link, changes] of links) link.href = changed(changes).hash;
  }

  /** Record some values; an empty one is dropped. With `replace`, Back skips the address that was there. */
  function write(changes, { replace = false } = {}) {
    const url = changed(changes);
    if (url.href !== location.href) history[replace ? "replaceState" : "pushState"]("visited", "", url);
    relink();
  }

  const scrollToIt = () => document.getElementById(read().at)?.scrollIntoView();

  function show(scroll) {
    for (const listener of listeners) listener(read());
    if (scroll) scrollToIt();
  }

  /** Make a link change some values and keep the rest, also when it is copied or opened in a new tab. */
  function link(element, changes) {
    links.set(element, changes);
    element.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      write(changes);
      show(true);
    };
  }

  // After a reload or Back, the browser itself puts the page where it was.
  function arrive() {
    show(history.state === null);
    history.replaceState("visited", "");
    relink();
  }

  for (const element of document.querySelectorAll('a[href^="#"]')) link(element, parse(element.hash));
  addEventListener("DOMContentLoaded", arrive);
  addEventListener("load", () => scrollY || scrollToIt()); // a forced reload forgets where it was
  addEventListener("hashchange", arrive);

  /** `follow` calls a function with the values at the start, and whenever they change other than by `write`. */
  return { write, link, follow: (listener) => listeners.push(listener) };
})();
