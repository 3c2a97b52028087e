// An addition's explanation: the objects or turns that taught it, and the levels that they are in.
"use strict";
class Explanation {
  static CLOSE_UP = 12; // columns of the designer's own level; editor.css gives them the teacher's scale
  static PAIR = 26; // columns of each, beside a teaching object: the same scale again
  #subject = null; // { turn, addition }
  #answers = null; // one for each method, once the server has given them
  #method = 0;
  #rank = 0;
  #inView = null; // what the records last said

  constructor(link) {
    this.link = link;
    for (const target of [window, visualViewport]) for (const name of ["scroll", "resize"]) target.addEventListener(name, () => this.#report());
    document.addEventListener("visibilitychange", () => this.#report());
    addEventListener("pagehide", () => this.#report({ leaving: true }));
  }

  /** Resolves once it is drawn, or no longer wanted. null shows none. */
  async show(subject) {
    [this.#subject, this.#answers, this.#rank] = [subject, null, 0];
    $("why").ariaBusy = true; // blank, but in its place, so that nothing moves under the pointer
    setText("unexplained", "");
    this.#report();
    while (subject && this.#subject === subject && !this.#answers) {
      const answers = await this.link.explain(subject.turn, subject.addition).catch((error) => error);
      if (this.#subject !== subject) return;
      const lack = answers instanceof Refusal ? "No explanation" : "No explanation yet";
      setText("unexplained", answers instanceof Error ? `${lack}: ${answers.message}.` : "");
      if (answers instanceof Refusal) break;
      if (answers instanceof Error) await pause(RETRY);
      else this.#answers = answers;
    }
    this.draw();
  }

  nextMethod() {
    if (this.#answers) this.#choose((this.#method + 1) % this.#answers.length, 0);
  }

  draw() {
    const answer = this.#answers?.[this.#method];
    if (!answer) return;
    [$("why").hidden, $("why").ariaBusy, $("choices").hidden] = [false, false, !answer.method];
    setText("about", answer.about ?? "");
    choices($("methods"), answer.method ? this.#answers : [], {
      chosen: this.#method,
      label: ({ about }) => about,
      content: ({ method }) => [method],
      choose: (index) => this.#choose(index, 0),
    });
    choices($("teachers"), answer.strengths ?? [], {
      chosen: this.#rank,
      label: ({ percent, of }, rank) => `${answer.teachers[rank].instance}: ${percent} ${of}`,
      content: ({ word, percent }) => [textNode("b", percent), textNode("small", word)],
      choose: (rank) => this.#choose(this.#method, rank),
    });
    const [teacher, strength] = [this.#teacher, answer.strengths?.[this.#rank]];
    setText("strength", answer.support ?? (strength ? `${strength.word ? `${strength.word} teacher` : "This teacher"}: ${strength.percent} ${strength.of}.` : ""));
    [$("taught").hidden, $("key").hidden, $("untaught").hidden] = [!teacher, !teacher, Boolean(teacher)];
    if (teacher) this.#drawTeacher(teacher), this.drawCloseUp();
    this.#report();
  }

  /** The addition in the designer's level, and beside it the object that taught it or else the teaching turn. */
  drawCloseUp() {
    const turn = this.#teacher && this.link.state.turn(this.#subject.turn);
    if (!turn) return;
    const [{ grid }, teacher] = [this.link.state, this.#teacher];
    const group = turn.groups.find((each) => each.includes(this.#subject.addition)).map((index) => turn.additions[index]);
    const [own, theirs] = teacher.object ? Explanation.#linedUp(group, grid.objects, teacher) : [Explanation.#around(group)];
    const removed = group.filter((object) => !grid.has(object));
    Levels.drawLevel($("close-up"), { objects: grid.objects, removed, ...own, label: "The addition in your level" });
    $("close-up").append(outline($("close-up"), Levels.anchored(group, own), "selection"));
    if (!teacher.object) return;
    Levels.drawLevel($("teacher-turn"), { objects: teacher.objects, ...theirs, label: "What taught it, in its level" });
    $("teacher-turn").append(outline($("teacher-turn"), [teacher.object], "selection"));
  }

  get #teacher() { return this.#answers?.[this.#method]?.teachers[this.#rank]; }

  /** The area of a close-up of `group`. */
  static #around(group) {
    const [cells, size] = [group.flatMap(Grid.cells), Levels.closeUp(Explanation.CLOSE_UP)];
    const corner = [0, 1].map((axis) => {
      const [first, last] = [Math.min, Math.max].map((end) => end(...cells.map((cell) => cell[axis])));
      return Math.min((first + last + 1 - size[axis]) / 2, first - 1);
    });
    return Levels.within(corner, size);
  }

  /** The areas of two pictures that have an addition and the teaching object at one place, as teaching.py's do.
   * Of a row or a stair, it is the tile under which the two levels agree most. */
  static #linedUp(group, own, { object: [, x, y], objects, width, height }) {
    const [half, theirs, size] = [Explanation.PAIR / 2, new Set(objects.map(String)), Levels.closeUp(Explanation.PAIR)];
    const near = [...own, ...group].filter(([, column, row]) => Math.max(Math.abs(column - group[0][1]), Math.abs(row - group[0][2])) <= half + 1); // the group counts twice
    const agreement = ([, atX, atY]) => near.filter(([name, column, row]) => theirs.has(String([name, column - atX + x, row - atY + y]))).length;
    const [, ...anchor] = group.reduce((best, each) => (agreement(each) > agreement(best) ? each : best));
    const before = [[x, width], [y, height]].map(([at, extent], axis) =>
      Math.min(anchor[axis], at, Math.max(half - 1, Explanation.PAIR - (Levels.GRID[axis] - anchor[axis]), Explanation.PAIR - (extent - at))));
    return [anchor, [x, y]].map((cell) => Levels.within(cell.map((at, axis) => Levels.SCROLLS[axis] * (at - before[axis])), size, [Infinity, Infinity]));
  }

  #choose(method, rank) {
    [this.#method, this.#rank] = [method, rank];
    this.draw();
  }

  #drawTeacher({ instance, start, state, additions, kept, cut, level, width, height, objects, object }) {
    const caption = (id, title, name) => $(id).replaceChildren(textNode("b", title), ` · ${name}`);
    const whole = { objects, width, height, numbers: false, label: "The level that it learned from" };
    $("lesson").classList.toggle("paired", Boolean(object));
    if (object) {
      caption("turn-caption", "What taught it", instance);
      caption("level-caption", "The whole level", level);
      Levels.drawLevel($("teacher-level"), whole);
      $("teacher-level").append(outline($("teacher-level"), [object], "selection"));
      return Levels.legend($("key"), { names: [], marks: ["selected"], labels: { selected: `The ${object[0]} that taught it most` } });
    }
    const [added, removed] = [true, false].map((fate) => additions.filter((_, index) => kept[index] === fate));
    caption("turn-caption", `${cut ? "A stretch" : "A turn"} that the AI learned from`, instance);
    caption("level-caption", cut ? "The level that it is from" : "The level that it became", level);
    Levels.drawLevel($("teacher-turn"), { objects: state, start, added, removed, label: "What the AI learned from" });
    Levels.drawLevel($("teacher-level"), { ...whole, frame: start });
    const labels = { added: `${added.length} kept`, removed: `${removed.length} deleted`, frame: "That turn’s place" };
    if (cut) Object.assign(labels, { added: `${added.length} that it learned to add`, frame: "That stretch’s place" });
    Levels.legend($("key"), { names: [], marks: ["added", ...(cut ? [] : ["removed"]), "frame"], labels });
  }

  /** Tell the records when half of the teacher's picture comes on the screen, and when it goes. */
  #report({ leaving = false } = {}) {
    const { top, bottom, height } = $($("taught").hidden ? "untaught" : "teacher-turn").getBoundingClientRect();
    const [first, last] = [visualViewport.offsetTop, visualViewport.offsetTop + visualViewport.height];
    const inSight = height > 0 && 2 * (Math.min(bottom, last) - Math.max(top, first)) >= height && !document.hidden && !leaving;
    const now = this.#answers && inSight ? { ...this.#subject, answer: this.#method, rank: this.#rank } : null;
    const before = this.#inView;
    if (JSON.stringify(now) === JSON.stringify(before)) return;
    this.#inView = now;
    if (before) this.link.act({ type: "close", turn: before.turn, addition: before.addition });
    if (now) this.link.act({ type: "open", ...now });
  }
}
