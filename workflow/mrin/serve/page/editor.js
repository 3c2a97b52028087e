// The page. `#session=KEY` is a designer's own session, and `#follow=KEY` watches the Unity editor's turns.
"use strict";
class Studio {
  number = null; // of the turn under review
  index = null; // of the selected addition in that turn
  awaited = []; // additions that have yet to appear
  busy = false;
  #frame = null;

  constructor(key, { following }) {
    this.following = following;
    this.link = new Link(key, () => this.redraw());
    this.explanation = new Explanation();
    this.board = new Board({
      objects: () => this.link.objects,
      edit: (verb, object) => this.edit(verb, object),
      pick: (object) => this.pick(object),
    });
    $("end").onclick = () => this.endTurn();
    $("keep").onclick = () => this.keep();
    $("delete").onclick = () => (this.edit("remove", this.selected), this.selectNext());
    $("delete-rest").onclick = () => this.undecided().forEach((at) => this.edit("remove", this.additions[at]));
    $("turns").onchange = () => this.review(Number($("turns").value));
    $("clear").onclick = () => confirm("Empty the whole level?") && this.link.send("clear");
    $("finish").onclick = () => confirm("Finish? The level cannot be changed afterwards.") && this.link.send("finish");
  }

  get turn() { return this.link.view.turns.find(({ number }) => number === this.number); }
  get additions() { return this.turn?.additions ?? []; }
  get selected() { return this.additions[this.index]; }
  get locked() { return this.following || this.link.view.finished; }

  /** Resolves to whether the server knows the key. */
  async open() {
    if (!(await this.link.send(this.following ? "editor_view" : "view"))) return false;
    $("studio").hidden = false;
    window.onresize = () => (this.redraw(), this.explanation.draw());
    this.review();
    if (this.following) this.follow();
    return true;
  }

  async follow() {
    for (let { next } = this.link.view; ; await pause(500)) {
      const view = await call("editor_view", { key: this.link.key }).catch(({ message }) => complain(message));
      if (!view) return;
      if (view.next === next) continue;
      next = view.next;
      Object.assign(this.link, { view, objects: view.objects });
      await this.arrive();
    }
  }

  edit(verb, object) {
    if (!this.locked && !this.busy) this.link.edit(verb, object);
  }

  async endTurn() {
    this.busy = true;
    complain("");
    this.draw();
    if (await this.link.send("turn", { turn: this.link.view.next })) await this.arrive();
    this.busy = false;
    this.draw();
  }

  async arrive() {
    this.review();
    if (matchMedia("(prefers-reduced-motion)").matches) return;
    for (this.awaited = [...this.additions]; this.awaited.length; this.awaited.shift()) {
      this.draw();
      await pause(Math.min(80, 600 / this.additions.length));
    }
    this.draw();
  }

  review(number = this.link.view.turns.at(-1)?.number) {
    [this.number, this.index] = [number, null];
    this.draw();
    if (this.additions.length) this.board.reveal(this.additions[0][1]);
  }

  pick(object) {
    const turn = this.link.view.turns.find(({ additions }) => additions.some((each) => same(each, object)));
    if (!turn) return false;
    this.number = turn.number;
    this.select(turn.additions.findIndex((each) => same(each, object)));
    return true;
  }

  async select(addition) {
    this.index = addition;
    this.explanation.wait();
    this.draw();
    this.board.reveal(this.selected[1]);
    const [list, row] = [$("additions"), $("additions").children[addition]];
    list.scrollTop = Math.min(row.offsetTop, Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight));
    if (!this.link.view.explained) return;
    const body = { key: this.link.key, turn: this.number, addition };
    const answers = await call(this.following ? "editor_explain" : "explain", body).catch(({ message }) => complain(message));
    if (answers && this.number === body.turn && this.index === addition) this.explanation.show(answers);
  }

  async keep() {
    complain("");
    if (await this.link.send("keep", { turn: this.number, addition: this.index })) this.selectNext();
  }

  selectNext() {
    const left = this.undecided();
    if (left.length) this.select(left.find((index) => index > this.index) ?? left[0]);
  }

  fate(index) {
    if (!this.link.objects.some((each) => same(each, this.additions[index]))) return "deleted";
    return this.link.view.kept?.some(([turn, at]) => turn === this.number && at === index) ? "kept" : "";
  }

  undecided() {
    return [...this.additions.keys()].filter((index) => !this.fate(index));
  }

  /** Draw once, however many edits come before the next frame. */
  redraw() {
    $("saved").textContent = this.following ? "" : this.link.unsent.length ? "Saving…" : "Saved";
    this.#frame ??= requestAnimationFrame(() => ((this.#frame = null), this.draw()));
  }

  draw() {
    const { view, objects } = this.link;
    const here = (list) => list.filter((object) => !this.awaited.some((each) => same(each, object)));
    if (this.locked) this.board.choose("select");
    $("studio").classList.toggle("locked", this.locked);
    $("who").textContent = view.name ?? "Following the Morai Maker editor";
    $("done").hidden = !view.finished;
    for (const id of ["end", "clear", "finish", "keep"]) $(id).disabled = this.busy;
    $("end").textContent = this.busy ? "The AI’s turn…" : "End turn";
    this.board.draw({
      objects: here(objects),
      added: here(this.undecided().map((index) => this.additions[index])),
      removed: this.selected && this.fate(this.index) === "deleted" ? [this.selected] : [],
      selected: this.selected,
    });
    $("review").hidden = !this.turn;
    $("waiting").hidden = Boolean(this.turn || view.finished);
    $("waiting").textContent = this.following
      ? "End a turn in the editor, and its additions appear here."
      : "Paint some ground and whatever else you like, then end your turn. The AI adds near what you placed last.";
    if (this.turn) this.drawReview();
  }

  drawReview() {
    const { turns, explained } = this.link.view;
    $("turns").replaceChildren(...turns.map(({ number }) => new Option(`Turn ${number}`, number, false, number === this.number)));
    const rows = choices($("additions"), this.additions, {
      chosen: this.index,
      content: (object, index) => [Levels.icon(object[0]), textNode("span", describe(object)), textNode("small", this.fate(index))],
      choose: (index) => this.select(index),
    });
    rows.forEach((row, index) => (row.className = this.fate(index)));
    $("delete-rest").disabled = this.busy || !this.undecided().length;
    [$("detail").hidden, $("unselected").hidden] = [!this.selected, Boolean(this.selected)];
    $("unselected").textContent = this.additions.length
      ? `Select an addition, in the list or in the level${explained ? ", to see what the AI learned from" : ""}. It stays unless you delete it.`
      : "The AI had nothing to add.";
    if (!this.selected) return;
    const deleted = this.fate(this.index) === "deleted";
    $("chosen").replaceChildren(Levels.icon(this.selected[0]), describe(this.selected));
    $("keep").textContent = deleted ? "Put back" : "Keep";
    $("delete").disabled = this.busy || deleted;
  }
}

function welcome() {
  const floor = [...Array(60).keys()].map((at) => ["Ground", at >> 1, at % 2]).filter(([, x]) => x < 17 || x > 19);
  const scene = [["Hill", 1, 2], ["Mario", 6, 2], ["Cloud 2", 3, 10], ["Cloud", 22, 11], ["Pipe", 13, 2], ["Bush", 26, 2]];
  const added = [["Question", 9, 6], ["Coin", 17, 6], ["Coin", 18, 7], ["Coin", 19, 6], ["Goomba", 23, 2]];
  $("welcome").hidden = false;
  Levels.drawLevel($("cover"), { objects: [...floor, ...scene], added, width: 30, numbers: false });
  $("name").focus();
  $("welcome").onsubmit = async (event) => {
    event.preventDefault();
    event.submitter.disabled = true;
    const begun = await call("begin", { name: $("name").value }).catch(({ message }) => complain(message));
    event.submitter.disabled = false;
    if (begun) location.hash = `session=${begun.key}`;
  };
}

(async () => {
  window.onhashchange = () => location.reload();
  const link = new URLSearchParams(location.hash.slice(1));
  const key = link.get("session") ?? link.get("follow");
  if (!key || !(await new Studio(key, { following: link.has("follow") }).open())) welcome();
})();
