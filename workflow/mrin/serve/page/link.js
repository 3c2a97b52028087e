// The line to the server. An action shows at once, and waits in the outbox until it is on the server's disk.
"use strict";
const RETRY = 500; // milliseconds

/** The server has understood and said no. Any other failure of a call may pass. */
class Refusal extends Error {}

/** The server's clock, on which an action is dated when it is made. A request may wait for seconds, as in a restart. */
const ServerClock = {
  lead: null, // seconds by which it is ahead of this machine's

  /** It read `time` at some moment between `sent` and now. The estimate moves only as far as that requires. */
  heard(time, sent) {
    const [least, most] = [time - Date.now() / 1000, time - sent / 1000];
    if (time) this.lead = Math.min(most, Math.max(least, this.lead ?? least));
  },

  now() {
    return this.lead === null ? null : Date.now() / 1000 + this.lead;
  },
};

async function call(name, fields) {
  const [body, sent] = [JSON.stringify(fields), Date.now()];
  let response;
  try {
    response = await fetch(`api/${name}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body,
      signal: AbortSignal.timeout(20_000),
      keepalive: document.hidden && body.length < 10_000, // the tab may be closing; such calls must be small
    });
    ServerClock.heard(Number(response.headers.get("Server-Time")), sent);
    if (response.ok) return await response.json();
  } catch {
    throw new Error("the server does not answer");
  }
  throw new (response.status < 500 ? Refusal : Error)(await response.text());
}

/** Call until there is an answer or a refusal. `fields` gives each try's body. */
async function insist(name, fields) {
  for (; ; await pause(RETRY)) {
    try {
      const answer = await call(name, fields());
      Banner.set("link", "");
      return answer;
    } catch (error) {
      Banner.set("link", error instanceof Refusal ? "" : `${error.message}. This page goes on trying`);
      if (error instanceof Refusal) throw error;
    }
  }
}

class Link {
  static LOOKING = ["show", "select", "open", "close"]; // actions that change no level
  state = null; // the server's last word, and then all that waits
  #failure = null; // of the last call
  #sending = false;
  #outbox;

  /** `changed` is called whenever `state` or `status` may be new. */
  constructor(key, changed) {
    Object.assign(this, { key, changed });
    this.#outbox = new Outbox(key);
    addEventListener("beforeunload", (event) => {
      if (this.state && this.#outbox.waiting.some(({ type }) => !Link.LOOKING.includes(type))) event.preventDefault();
    });
    addEventListener("focus", () => this.state && this.#send()); // another tab may have gone on
  }

  /** Hand over what closed tabs have left of other sessions. What fails now stays for the next time. */
  static async deliverLeftovers(except) {
    for (const key of Outbox.keys()) {
      const outbox = new Outbox(key);
      while (key !== except && outbox.waiting.length) {
        const actions = outbox.batch();
        if (!(await call("act", { key, actions }).catch(() => null))) break;
        outbox.confirm(actions.length);
      }
    }
  }

  get status() {
    return !this.#outbox.waiting.length ? "Saved" : this.#failure ? "Not saved yet" : "Saving…";
  }

  /** Whether the server no longer takes this session, as when it was started again with another folder. */
  get refused() {
    return this.#failure instanceof Refusal;
  }

  /** Throws the Refusal of a key that leads nowhere. */
  async open() {
    do {
      let actions;
      const view = await insist("act", () => ({ key: this.key, actions: (actions = this.#outbox.batch()) }));
      this.#receive(view, actions.length);
    } while (this.#outbox.waiting.length);
  }

  act(action) {
    this.#outbox.add(action);
    this.state.apply(action);
    this.changed();
    queueMicrotask(() => this.#send()); // with whatever else the same click does
  }

  explain(turn, addition) {
    return call("explain", { key: this.key, turn, addition });
  }

  async #send() {
    if (this.#sending) return;
    this.#sending = true;
    do {
      const actions = this.#outbox.batch();
      const view = await call("act", { key: this.key, actions }).catch((error) => this.#fail(error));
      if (view) this.#receive(view, actions.length);
      else await pause(RETRY);
    } while (this.#failure || this.#outbox.waiting.length);
    this.#sending = false;
  }

  #fail(error) {
    this.#failure = error;
    Banner.set("link", `${error.message}. This page holds what you do, and goes on trying`);
    this.changed();
  }

  #receive(view, confirmed) {
    this.#failure = null;
    this.#outbox.confirm(confirmed);
    this.state = new State(view);
    for (const action of this.#outbox.waiting) this.state.apply(action);
    Banner.set("link", "");
    if (view.refusals.length) Banner.set("action", view.refusals[0]);
    this.changed();
  }
}

/** In a Link's place, for a page that only watches the Morai Maker editor. */
class Follower {
  status = "";
  watching = true;

  constructor(key, changed) {
    Object.assign(this, { key, changed });
  }

  async open() {
    await this.#look();
    (async () => {
      for (;;) await pause(RETRY).then(() => this.#look());
    })().catch(({ message }) => Banner.set("link", message));
  }

  act() {}

  explain(turn, addition) {
    return call("editor_explain", { key: this.key, turn, addition });
  }

  async #look() {
    const view = await insist("editor_view", () => ({ key: this.key }));
    if (view.next === this.next) return;
    [this.next, this.state] = [view.next, new State(view)];
    this.changed();
  }
}
