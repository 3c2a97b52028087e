// What a designer can do to the level, and undo. The log is never rewritten: to undo is to do the opposite.
// A step is a list of actions. Its opposite is worked out each time it is performed, since the AI's turns change the
// level between a step, its undo and its redo.
"use strict";
class Changes {
  static STEPS = 200;
  done = []; // the steps that Undo performs
  undone = []; // and Redo

  constructor(link) {
    this.link = link;
    this.#stored((storage, name) => Object.assign(this, JSON.parse(storage.getItem(name))));
  }

  paint(objects) {
    this.#make([{ type: "edit", add: objects }], "paint");
  }

  erase(objects) {
    this.#make(this.#erasing(objects), "erase");
  }

  /** Returns whether any of it could be done. */
  decide(turn, additions, fate, by) {
    const changing = additions.filter((addition) => this.link.state.fate(turn, addition) !== fate);
    return this.#make(changing.map((addition) => this.#decision({ turn, addition }, fate)), by) || !changing.length;
  }

  clear() {
    const { grid, turns } = this.link.state;
    if (grid.objects.length || turns.length) this.#make([{ type: "replace", add: [] }], "file");
  }

  /** A file that is an `earlier` state of this level goes on with the level's turns. Any other begins a new level. */
  open({ objects, earlier }) {
    const { state } = this.link;
    if (!earlier) return this.#make([{ type: objects.length && state.wasCleared(objects) ? "restore" : "replace", add: objects }], "file");
    const [wanted, lacking] = [new Grid(objects), objects.filter((object) => !state.grid.has(object))];
    const putBack = lacking.map((object) => state.offer(object)).filter(Boolean).map((offer) => this.#decision(offer, "undecided"));
    const own = { type: "edit", add: lacking.filter((object) => !state.offer(object)) };
    this.#make([...this.#erasing(state.grid.objects.filter((object) => !wanted.has(object))), ...putBack, own], "file");
  }

  /** Each returns the actions that it came to. */
  undo() {
    return this.#move(this.done, this.undone, "undo");
  }

  redo() {
    return this.#move(this.undone, this.done, "redo");
  }

  forget() {
    [this.done, this.undone] = [[], []];
    this.#stored((storage, name) => storage.removeItem(name));
  }

  /** To erase one of the AI's additions is to decide on it. */
  #erasing(objects) {
    const { state } = this.link;
    const decisions = objects.map((object) => state.origin(object)).filter(Boolean).map((origin) => this.#decision(origin, "deleted"));
    return [...decisions, { type: "edit", remove: objects.filter((object) => !state.origin(object)) }];
  }

  #decision({ turn, addition }, fate) {
    return { type: "decide", turn, addition, fate, object: this.link.state.turn(turn).additions[addition] };
  }

  #make(step, by) {
    const { opposite } = this.#perform(step, by);
    if (!opposite.length) return false;
    [this.done, this.undone] = [[...this.done, opposite].slice(-Changes.STEPS), []];
    this.#store();
    return true;
  }

  #move(from, to, by) {
    if (!from.length) return [];
    const { performed, opposite } = this.#perform(from.pop(), by);
    to.push(opposite);
    this.#store();
    return performed;
  }

  #perform(step, by) {
    const [performed, opposite] = [[], []];
    for (const wanted of step) {
      const action = this.#possible(wanted);
      if (!action) continue;
      performed.push(action);
      opposite.unshift(this.#opposite(action));
      if (action.type !== "replace") {
        this.link.act({ ...action, by });
        continue;
      }
      this.link.act({ type: "clear" });
      if (action.add.length) this.link.act({ type: "edit", add: action.add, by });
    }
    return { performed, opposite };
  }

  /** What can be done of an action now, or null: its turn may have gone with a Clear, and its place may be taken. */
  #possible(action) {
    const { state } = this.link;
    const { type, turn, addition, fate, object, add = [], remove = [] } = action;
    const hasRoom = (each) => {
      if (!state.grid.fits(each)) Banner.set("action", `${describe([each])} cannot come back: something else is in its place`);
      return state.grid.fits(each);
    };
    if (type === "edit") {
      const edit = { type, add: add.filter((each) => !state.grid.has(each) && hasRoom(each)), remove: remove.filter((each) => state.grid.has(each) && !state.origin(each)) };
      return edit.add.length || edit.remove.length ? edit : null;
    }
    if (type !== "decide") return action;
    if (!state.turn(turn)) return this.#possible({ type: "edit", [fate === "deleted" ? "remove" : "add"]: [object] });
    const before = state.fate(turn, addition);
    return before !== fate && (before !== "deleted" || hasRoom(object)) ? action : null;
  }

  /** Of an action that is about to be performed. */
  #opposite(action) {
    const { state } = this.link;
    if (action.type === "edit") return { type: "edit", add: action.remove, remove: action.add };
    if (action.type === "decide") return { ...action, fate: state.fate(action.turn, action.addition) };
    // If these begin a new level, the designer's own objects come last, so that the AI goes on looking where they worked.
    const add = state.grid.objects.sort((a, b) => !state.origin(a) - !state.origin(b));
    return { type: action.type === "restore" && state.wasCleared(action.add) ? "replace" : "restore", add };
  }

  #store() {
    this.#stored((storage, name) => storage.setItem(name, JSON.stringify({ done: this.done, undone: this.undone })));
  }

  /** Where storage is forbidden or full, the steps last until the next reload. */
  #stored(use) {
    withStorage(() => use(sessionStorage, `history/${this.link.key}`));
  }
}
