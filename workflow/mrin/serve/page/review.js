// The turn under review: its additions in their groups, and the group that is selected.
"use strict";
class Review {
  number = null; // of the turn
  index = -1; // of the selected group
  #latest; // the last turn that has arrived
  #shown = null; // the turn that the records know to be on the screen

  constructor(link, board, changed) {
    Object.assign(this, { link, board, changed });
    this.explanation = new Explanation(link);
    $("turns").onchange = () => this.#turnTo(Number($("turns").value));
    document.addEventListener("visibilitychange", () => this.#reportShown());
    new ResizeObserver(() => this.#makeRoom()).observe($("detail"));
  }

  get turn() { return this.link.state.turn(this.number); }
  get groups() { return this.turn?.groups ?? []; }
  get selected() { return this.groups[this.index] ?? []; }

  objects(additions) {
    return additions.map((addition) => this.turn.additions[addition]);
  }

  /** Those of `additions`, by default the turn's, that have a fate. */
  with(fate, additions = this.groups.flat()) {
    return additions.filter((addition) => this.link.state.fate(this.number, addition) === fate);
  }

  /** Turn to a turn that has just arrived, or away from one that Clear has taken. */
  keepUp() {
    const latest = this.link.state.turns.at(-1)?.number ?? null;
    if (latest === this.#latest) return;
    const arrived = latest && this.#latest !== undefined;
    this.#latest = latest;
    this.#turnTo(latest);
    if (arrived && !this.board.stroke) requestAnimationFrame(() => $("additions").scrollIntoView({ block: "nearest" }));
  }

  /** Select the group of an addition of any turn. */
  pick({ turn, addition }, by) {
    if (turn !== this.number) this.#turnTo(turn);
    this.#select(this.groups.findIndex((group) => group.includes(addition)), by);
  }

  step(by) {
    const count = this.groups.length;
    if (count) this.#select(this.index < 0 && by < 0 ? count - 1 : (this.index + by + count) % count, "key");
  }

  selectNextUndecided() {
    const left = [...this.groups.keys()].filter((index) => this.with("undecided", this.groups[index]).length);
    if (left.length) this.#select(left.find((index) => index > this.index) ?? left[0], "next");
  }

  draw({ locked }) {
    const { turns, explained } = this.link.state;
    [$("review").hidden, $("waiting").hidden] = [!this.turn, Boolean(this.turn)];
    if (!this.turn) return;
    if (String(turns.map(({ number }) => number)) !== String([...$("turns").options].map(({ value }) => value))) {
      $("turns").replaceChildren(...turns.map(({ number }) => new Option(`Turn ${number}`, number)));
    }
    $("turns").value = this.number;
    setText("added", `The AI added ${this.groups.length} thing${this.groups.length === 1 ? "" : "s"}`);
    const rows = choices($("additions"), this.groups, {
      chosen: this.index,
      label: (group) => `${describe(this.objects(group))} ${this.#fateOf(group)}`.trim(),
      content: (group) => [iconOf(this.objects(group)), textNode("span", describe(this.objects(group))), textNode("small", this.#fateOf(group))],
      choose: (index) => this.#select(index, "list"),
    });
    rows.forEach((row, index) => (row.dataset.fate = this.#fateOf(this.groups[index])));
    $("delete-rest").disabled = locked || !this.with("undecided").length;
    $("another").disabled = $("delete-rest").disabled || this.number !== this.#latest;
    [$("detail").hidden, $("unselected").hidden] = [this.index < 0, this.index >= 0];
    const invitation = `Select an addition, in the list or in the level${explained ? ", to see what the AI learned it from" : ""}.`;
    setText("unselected", this.groups.length ? `${invitation}${locked ? "" : " It stays unless you delete it."}` : "The AI had nothing to add.");
    if (this.index < 0) return;
    const gone = this.#fateOf(this.selected) === "deleted";
    $("chosen").replaceChildren(iconOf(this.objects(this.selected)), describe(this.objects(this.selected)));
    setText("keep-label", gone ? "Put back" : "Keep");
    [$("keep").disabled, $("delete").disabled] = [locked, locked || gone];
    this.explanation.drawCloseUp();
  }

  #fateOf(group) {
    const [kept, deleted] = ["kept", "deleted"].map((fate) => this.with(fate, group).length);
    if (deleted) return deleted === group.length ? "deleted" : kept + deleted === group.length ? `${kept} kept` : `${deleted} deleted`;
    return kept === group.length ? "kept" : "";
  }

  #turnTo(number) {
    [this.number, this.index] = [number, -1];
    this.explanation.show(null);
    $("additions").scrollTo(0, 0);
    if (!this.board.stroke) this.board.reveal(this.objects(this.groups.flat())); // never under a hand
    this.#reportShown();
    this.changed();
  }

  #reportShown() {
    if (document.hidden || !this.turn || this.#shown === this.number) return;
    this.#shown = this.number;
    this.link.act({ type: "show", turn: this.number });
  }

  async #select(index, by) {
    const [again, subject] = [index === this.index, { turn: this.number, addition: this.groups[index][0] }];
    [this.index, this.board.aimed] = [index, false];
    this.board.reveal(this.objects(this.selected));
    if (!again) this.link.act({ type: "select", ...subject, by });
    this.changed({ now: true });
    this.#revealRow();
    if (!again && this.link.state.explained) await this.explanation.show(subject);
    if (this.index === index) $(this.link.state.explained ? "lesson" : "verdict").scrollIntoView({ block: "nearest" }); // on a small screen
  }

  /** editor.css fits the list into what the explanation leaves. It keeps that size while nothing is selected. */
  #makeRoom() {
    if (!$("detail").offsetHeight) return;
    $("additions").style.setProperty("--detail", `${$("detail").offsetHeight}px`);
    this.#revealRow();
  }

  #revealRow() {
    const [list, row] = [$("additions"), $("additions").children[this.index]];
    if (!row) return;
    list.scrollTop = Math.min(row.offsetTop, Math.max(list.scrollTop, row.offsetTop + row.offsetHeight + 1 - list.clientHeight));
    list.scrollLeft = Math.min(row.offsetLeft, Math.max(list.scrollLeft, row.offsetLeft + 1.2 * row.offsetWidth - list.clientWidth));
  }
}
