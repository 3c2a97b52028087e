// A session on the screen: it ties the board, the review and the buttons to the link.
"use strict";
class Studio {
  #frame = null;

  constructor(Line, key) {
    this.link = new Line(key, () => this.review && this.changed());
  }

  get state() { return this.link.state; }
  get over() { return Boolean(this.link.watching || this.state.finished); }
  get locked() { return Boolean(this.over || this.state.awaited || this.state.question || this.link.refused); }

  /** Once the link is open. */
  show() {
    const { link } = this;
    const changed = (options) => this.changed(options);
    [$("welcome").hidden, $("studio").hidden] = [true, false];
    this.changes = new Changes(link);
    this.board = new Board({
      grid: () => this.state.grid,
      paint: (objects) => this.#change(() => this.changes.paint(objects)),
      erase: (objects) => this.#change(() => this.changes.erase(objects)),
      pick: (object) => this.state.origin(object) && this.review.pick(this.state.origin(object), "level"),
      changed,
    });
    this.review = new Review(link, this.board, changed);
    this.question = new Question(link);
    if (!this.over) Visited.note(link.key, { open: true });
    listenToPointers(this.board);
    listenToKeys(this);
    Press.once({ keep: () => this.decide("kept", "button"), delete: () => this.decide("deleted", "button") });
    Press.once({ end: () => this.endTurn() });
    $("delete-rest").onclick = () => this.#change(() => this.changes.decide(this.review.number, this.review.with("undecided"), "deleted", "rest"));
    Press.once({ another: () => this.anotherTurn() });
    $("undo").onclick = () => this.retrace("undo");
    $("redo").onclick = () => this.retrace("redo");
    $("clear").onclick = () => this.#change(() => confirm("Empty the whole level?") && this.changes.clear());
    $("finish").onclick = () => this.#change(() => confirm("Finish? The level cannot be changed afterwards.") && link.act({ type: "finish" }));
    $("save").onclick = () => saveLevel(this.state.name ?? "level", this.state.grid.objects);
    $("open").onclick = () => $("file").click();
    $("file").onchange = () => this.#openFile();
    addEventListener("resize", () => (this.changed({ now: true }), this.board.scrollTo(), this.review.explanation.draw()));
    this.changed({ now: true });
    this.board.takeFocus();
  }

  /** Keep takes a group as it stands, without what was erased from it. A group that is all gone is put back. */
  decide(fate, by) {
    const { review } = this;
    const gone = review.with("deleted", review.selected);
    const standing = review.selected.filter((addition) => !gone.includes(addition));
    const additions = standing.length || fate === "deleted" ? standing : gone;
    if (!additions.length) return;
    this.#change(() => this.changes.decide(review.number, additions, fate, by) && review.selectNextUndecided());
  }

  /** `way` is "undo" or "redo". The screen goes to where it happened. */
  retrace(way) {
    this.#change(() => {
      const actions = this.changes[way]();
      const decision = actions.find(({ type }) => type === "decide");
      if (decision) this.review.pick(decision, way);
      else this.board.reveal(actions.flatMap(({ add = [], remove = [] }) => [...add, ...remove]));
    });
  }

  endTurn() {
    this.board.end(); // a key can come in mid-stroke
    this.#change(() => this.link.act({ type: "endturn" }));
  }

  /** Take away what is undecided of the AI's last turn, and let it try again. */
  anotherTurn() {
    const { review } = this;
    if ($("another").disabled || $("review").hidden) return;
    this.#change(() => this.changes.decide(review.number, review.with("undecided"), "deleted", "again") && this.link.act({ type: "endturn" }));
  }

  /** The locks and the status are true at once. The pictures are drawn once, however much comes before the next frame. */
  changed({ now = false } = {}) {
    if (!this.question) return;
    this.review.keepUp();
    const { state, locked, over, board } = this;
    board.over = over;
    board.lock(locked);
    if (state.finished && location.hash) this.changes.forget(), Visited.note(this.link.key, { open: false }), leaveNoTrace();
    if (this.question.keepUp()) board.takeFocus();
    $("studio").classList.toggle("locked", locked);
    $("studio").classList.toggle("over", over);
    setText("saved", board.stroke?.touched.length && this.link.status === "Saved" ? "Saving…" : this.link.status);
    $("saved").classList.toggle("behind", this.link.status === "Not saved yet");
    const reason = this.link.refused ? "The level is locked until the server takes this session again." : { endturn: "The AI’s turn…", finish: "Finishing…" }[state.awaited];
    $("curtain").hidden = over || !reason;
    setText("curtain-text", reason ?? "");
    const focused = document.activeElement;
    for (const id of ["end", "clear", "finish", "open"]) $(id).disabled = locked;
    this.#rescueFocus(focused);
    this.#frame ??= requestAnimationFrame(() => this.#draw());
    if (now) this.#draw();
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = null;
    const { state, locked, review } = this;
    const focused = document.activeElement;
    setText("who", state.name ?? "Following the Morai Maker editor");
    const advice = "Paint whatever you like, then end your turn. The AI adds near what you placed last.";
    const idle = state.played ? "The AI has had no turn since this level was last cleared or opened." : "The AI has had no turn.";
    setText("waiting", this.link.watching ? "End a turn in the editor, and its additions appear here." : state.finished ? idle : advice);
    $("done").hidden = !state.finished;
    [$("undo").disabled, $("redo").disabled] = [locked || !this.changes.done.length, locked || !this.changes.undone.length];
    this.board.draw({
      added: review.objects(review.with("undecided")),
      removed: review.objects(review.selected).filter((object) => !state.grid.has(object)),
      selected: review.objects(review.selected),
      start: this.over || this.link.status === "Not saved yet" ? null : state.start, // only the server knows it
      stuck: this.link.status === "Not saved yet" ? null : state.stuck,
    });
    review.draw({ locked });
    this.#rescueFocus(focused);
  }

  /** A button that has just been disabled would leave the keyboard nowhere. */
  #rescueFocus(focused) {
    if (focused.disabled) this.board.takeFocus();
  }

  /** Whatever changes the level goes through here. It also outdates the word on the last such thing. */
  #change(make) {
    if (this.locked) return;
    Banner.set("action", "");
    make();
    this.changed();
  }

  async #openFile() {
    const [file] = $("file").files;
    if (!file) return;
    const level = await readLevel(this.link.key, file).catch(({ message }) => Banner.set("action", `the level was not opened: ${message}`));
    $("file").value = "";
    if (!level) return;
    if (this.locked) return Banner.set("action", "the level was not opened, since the board is locked");
    this.#change(() => {
      const { grid } = this.state;
      if (grid.holdsJust(level.objects)) return Banner.set("action", `${file.name} is this level as it stands, so nothing has changed`);
      if (grid.objects.length && !confirm(level.earlier ? `Go back to this level as it is in ${file.name}?` : `Replace the whole level with ${file.name}?`)) return;
      this.changes.open(level);
      if (!level.earlier) this.board.scrollTo([0, 0]);
      if (level.beyond) Banner.set("action", `the grid has ${WIDTH} columns${Levels.isMario ? "" : ` and ${HEIGHT} rows`}; objects beyond them are left out: ${level.beyond}`);
    });
  }
}
