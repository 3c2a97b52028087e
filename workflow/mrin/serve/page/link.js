// The line to the server. An edit shows at once, and waits here, through a reload too, until it is in the log.
"use strict";
const $ = (id) => document.getElementById(id);
const same = (a, b) => a[0] === b[0] && a[1] === b[1] && a[2] === b[2];
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

function complain(text) {
  $("problem").textContent = text && `${text}.`;
  $("problem").hidden = !text;
}

/** The server has understood and said no, so there is no point in asking again. */
class Refusal extends Error {}

/** Call the server until it answers. Every call that the page repeats is harmless if it arrives twice. */
async function call(name, body) {
  for (let failed = false; ; failed = true) {
    let problem = "the server does not answer";
    try {
      const headers = { "Content-Type": "application/json" };
      const response = await fetch(`api/${name}`, { method: "POST", headers, body: JSON.stringify(body) });
      if (response.ok && failed) complain("");
      if (response.ok) return await response.json();
      problem = await response.text();
      if (response.status !== 503) throw new Refusal(problem);
    } catch (error) {
      if (error instanceof Refusal) throw error;
    }
    complain(`${problem}. Keep this tab open: it goes on trying, and holds your edits until then`);
    await pause(1000);
  }
}

class Link {
  static BATCH = 500; // edits, which fit the server's limit on a body
  #last = Promise.resolve();

  /** `changed` is called whenever `view` or `objects` is new. */
  constructor(key, changed) {
    this.key = key;
    this.changed = changed;
    this.unsent = JSON.parse(sessionStorage.getItem(key)) ?? [];
    this.view = null;
    this.objects = [];
  }

  /** Make a call that returns the session's view, after all earlier calls and edits. */
  send(name, body = {}) {
    return this.#inOrder(async () => {
      await this.#flush();
      this.#show(await call(name, { key: this.key, ...body }));
    });
  }

  edit(verb, object) {
    this.unsent.push([verb, object]);
    this.#apply([verb, object]);
    this.#store();
    this.changed();
    this.#inOrder(() => this.#flush());
  }

  /** Resolves to whether the step went through. */
  #inOrder(step) {
    this.#last = this.#last.then(step).then(
      () => true,
      (error) => (complain(error.message), false),
    );
    return this.#last;
  }

  async #flush() {
    while (this.unsent.length) {
      const edits = this.unsent.slice(0, Link.BATCH);
      let view = this.view;
      try {
        view = await call("edit", { key: this.key, edits });
      } catch (refusal) {
        complain(`your last edits were not saved: ${refusal.message}`);
      }
      this.unsent.splice(0, edits.length);
      this.#store();
      if (view) this.#show(view);
    }
  }

  #store() {
    sessionStorage.setItem(this.key, JSON.stringify(this.unsent));
  }

  #apply([verb, object]) {
    this.objects = this.objects.filter((other) => !same(other, object));
    if (verb === "add") this.objects.push(object);
  }

  #show(view) {
    this.view = view;
    this.objects = view.objects;
    for (const edit of this.unsent) this.#apply(edit);
    this.changed();
  }
}
