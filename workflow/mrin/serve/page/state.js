// A session as the page shows it. It follows the server's rules, so that an action can show before it is confirmed.
"use strict";
const [WIDTH, HEIGHT] = Levels.GRID;

/** Objects in the order of placing, none overlapping within a layer. An object is [name, x, y]. */
class Grid {
  #objects = new Map();
  #covered = new Set();

  constructor(objects = []) {
    for (const object of objects) this.add(object);
  }

  /** The [x, y] that an object covers. */
  static cells([name, x, y]) {
    const { width, height } = Levels.sprites.get(name);
    return Array.from({ length: width * height }, (_, at) => [x + (at % width), y + Math.floor(at / width)]);
  }

  get objects() { return [...this.#objects.values()]; }

  has(object) {
    return this.#objects.has(String(object));
  }

  holdsJust(objects) {
    return objects.length === this.#objects.size && objects.every((object) => this.has(object));
  }

  fits(object) {
    const inside = Grid.cells(object).every(([x, y]) => x < WIDTH && y < HEIGHT);
    return inside && !Grid.#places(object).some((place) => this.#covered.has(place));
  }

  /** Returns whether it fitted. */
  add(object) {
    if (!this.fits(object)) return false;
    this.#objects.set(String(object), object);
    for (const place of Grid.#places(object)) this.#covered.add(place);
    return true;
  }

  remove(object) {
    if (this.#objects.delete(String(object))) for (const place of Grid.#places(object)) this.#covered.delete(place);
  }

  static #places(object) {
    return Grid.cells(object).map((cell) => `${Levels.sprites.get(object[0]).layer},${cell}`);
  }
}

class State {
  awaited = null; // "endturn" or "finish", whose outcome only the server knows
  #draft; // the level on the screen
  #cleared; // those that an undo can bring back with their turns, the latest last

  constructor({ name, start, stuck, explained, finished, played, question, cleared = [], ...draft }) {
    Object.assign(this, { name, start, stuck, explained, finished, played, question });
    [this.#draft, this.#cleared] = [State.#draftOf(draft), cleared.map(State.#draftOf)];
  }

  get grid() { return this.#draft.grid; }
  get turns() { return this.#draft.turns; }

  turn(number) {
    return this.turns.find((turn) => turn.number === number);
  }

  /** The { turn, addition } in which the AI offered an object, or null. */
  offer(object) {
    return this.#draft.offers.get(String(object)) ?? null;
  }

  /** The same for an object on the grid, unless the designer deleted the AI's and painted their own. */
  origin(object) {
    const offer = this.offer(object);
    return offer && this.fate(offer.turn, offer.addition) !== "deleted" ? offer : null;
  }

  fate(turn, addition) {
    if (!this.grid.has(this.turn(turn).additions[addition])) return "deleted";
    return this.#draft.fates.get(`${turn},${addition}`) ?? "undecided";
  }

  /** Whether restoring these objects brings back the level that was cleared last. Otherwise it begins a new one. */
  wasCleared(objects) {
    return Boolean(this.#cleared.at(-1)?.grid.holdsJust(objects));
  }

  apply({ type, remove = [], add = [], turn, addition, fate }) {
    if (type === "endturn" || type === "finish") this.awaited = type;
    if (type === "predict") [this.awaited, this.question] = ["endturn", null];
    if (type === "restore" && this.wasCleared(add)) {
      this.#draft = this.#cleared.pop();
    } else if (type === "clear" || type === "restore") {
      this.#cleared.push(this.#draft);
      this.#draft = State.#draftOf({ objects: add });
    }
    if (type === "edit") {
      for (const object of remove) this.grid.remove(object);
      for (const object of add) this.grid.add(object);
    }
    if (type === "decide" && this.turn(turn)) {
      const [object, there] = [this.turn(turn).additions[addition], this.fate(turn, addition) !== "deleted"];
      if (fate === "deleted" && there) this.grid.remove(object);
      if (fate === "deleted" || there || this.grid.add(object)) this.#draft.fates.set(`${turn},${addition}`, fate);
    }
  }

  static #draftOf({ objects, turns = [], kept = [], deleted = [] }) {
    const offers = turns.flatMap(({ number, additions }) => additions.map((object, addition) => [String(object), { turn: number, addition }]));
    const fates = [...kept.map((key) => [String(key), "kept"]), ...deleted.map((key) => [String(key), "deleted"])];
    return { grid: new Grid(objects), turns, offers: new Map(offers), fates: new Map(fates) };
  }
}
