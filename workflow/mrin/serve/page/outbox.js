// A session's actions that the server has yet to confirm. Each is stored by itself, so that it outlives the tab
// and no tab writes over another's. Whoever finds one may send it: the server does each number once.
"use strict";
class Outbox {
  static BATCH = 200_000; // characters; with one more action of the greatest size, that fits the server's limit
  static PREFIX = "mrin/";
  #sender = `${Date.now().toString(36)}-${randomHex(4)}`; // sorts by when the page was loaded
  #serial = 0;

  constructor(key) {
    this.key = key;
    const own = Outbox.#stored().filter(([name]) => name.startsWith(`${Outbox.PREFIX}${key}/`));
    this.waiting = own.map(([, text]) => JSON.parse(text));
  }

  /** The sessions for which this browser holds something. */
  static keys() {
    return new Set(Outbox.#stored().map(([name]) => name.split("/")[1]));
  }

  add(fields) {
    const action = { ...fields, sender: this.#sender, serial: ++this.#serial, at: Date.now(), made: ServerClock.now() };
    this.waiting.push(action);
    withStorage(() => localStorage.setItem(this.#nameOf(action), JSON.stringify(action))); // failing that, the tab asks before it closes
  }

  /** The oldest actions, as the server takes them. It believes no time that is later than their ages allow. */
  batch() {
    const batch = [];
    for (let size = 0; size < Outbox.BATCH && batch.length < this.waiting.length; ) {
      const { at, ...action } = this.waiting[batch.length];
      batch.push({ ...action, age: Math.max(0, Date.now() - at) / 1000 });
      size += JSON.stringify(action).length;
    }
    return batch;
  }

  confirm(count) {
    for (const action of this.waiting.splice(0, count)) withStorage(() => localStorage.removeItem(this.#nameOf(action)));
  }

  #nameOf({ sender, serial }) {
    return `${Outbox.PREFIX}${this.key}/${sender}/${String(serial).padStart(9, "0")}`;
  }

  static #stored() {
    const entries = withStorage(() => Object.entries(localStorage)) ?? [];
    return entries.filter(([name]) => name.startsWith(Outbox.PREFIX)).sort(([a], [b]) => (a < b ? -1 : 1));
  }
}
