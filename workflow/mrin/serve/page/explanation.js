// An addition's explanation: the training turns behind it, and the levels that they became.
"use strict";
class Explanation {
  static CLOSE_UP = 12; // columns of the designer's own level; editor.css gives them the teacher's scale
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
      setText("unexplained", answers instanceof Error ? `No explanation yet: ${answers.message}.` : "");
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
    const [teacher, strength] = [answer.teachers[this.#rank], answer.strengths?.[this.#rank]];
    setText("strength", strength ? `${strength.word ? `${strength.word} teacher` : "This teacher"}: ${strength.percent} ${strength.of}.` : "");
    [$("taught").hidden, $("key").hidden, $("untaught").hidden] = [!teacher, !teacher, Boolean(teacher)];
    if (teacher) this.#drawTeacher(teacher), this.drawCloseUp();
    this.#report();
  }

  drawCloseUp() {
    const turn = this.#answers && this.link.state.turn(this.#subject.turn);
    if (!turn) return;
    const { grid } = this.link.state;
    const group = turn.groups.find((each) => each.includes(this.#subject.addition)).map((index) => turn.additions[index]);
    const [columns, width] = [group.flatMap(Grid.cells).map(([x]) => x), Explanation.CLOSE_UP];
    const centred = Math.round((Math.min(...columns) + Math.max(...columns) + 1 - width) / 2);
    const start = Math.max(0, Math.min(centred, Math.min(...columns) - 1, WIDTH - width));
    const removed = group.filter((object) => !grid.has(object));
    Levels.drawLevel($("close-up"), { objects: grid.objects, removed, start, width, label: "The addition in your level" });
    $("close-up").append(outline(group.filter(([, x]) => x < start + width), "selection", start));
  }

  #choose(method, rank) {
    [this.#method, this.#rank] = [method, rank];
    this.draw();
  }

  #drawTeacher({ instance, start, state, additions, kept, cut, level, width, objects, object }) {
    const [added, removed] = [true, false].map((fate) => additions.filter((_, index) => kept[index] === fate));
    $("turn-caption").replaceChildren(textNode("b", `${cut ? "A stretch" : "A turn"} that the AI learned from`), ` · ${instance}`);
    $("level-caption").replaceChildren(textNode("b", cut ? "The level that it is from" : "The level that it became"), ` · ${level}`);
    Levels.drawLevel($("teacher-turn"), { objects: state, start, added: object ? [...added, object] : added, removed, selected: object, label: "The training turn" });
    Levels.drawLevel($("teacher-level"), { objects, width, frame: start, selected: object, label: "The training level" });
    const labels = { added: `${added.length} kept`, removed: `${removed.length} deleted`, frame: "That turn’s place" };
    if (cut) Object.assign(labels, { added: `${added.length} that it learned to add`, frame: "That stretch’s place" });
    if (object) labels.selected = `The ${object[0]} that taught it most`;
    const marks = [...(object ? ["selected"] : []), "added", ...(cut ? [] : ["removed"]), "frame"];
    Levels.legend($("key"), { names: [], marks, labels });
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
