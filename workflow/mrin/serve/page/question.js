// The question of --predict: which of a few candidates is the AI's coming turn? Only the server knows the answer.
"use strict";
class Question {
  static LEAST_WIDTH = 24; // columns of a picture
  #turn = null; // that the dialog asks about

  constructor(link) {
    this.link = link;
    const [dialog, form] = [$("question"), $("question-form")];
    dialog.oncancel = (event) => event.preventDefault();
    dialog.onclose = () => this.#turn !== null && dialog.showModal(); // a browser lets a second Escape through
    form.onchange = () => ($("predict").disabled = false);
    form.onsubmit = (event) => {
      event.preventDefault();
      link.act({ type: "predict", turn: this.#turn, choice: Number(form.elements.candidate.value) });
    };
  }

  /** Open or close the dialog, as the session has a question or none. Returns whether it has just closed. */
  keepUp() {
    const { question, grid } = this.link.state;
    if ((question?.turn ?? null) === this.#turn) return false;
    this.#turn = question?.turn ?? null;
    if (!question) return $("question").close(), true;
    const cells = question.candidates.flat().flatMap(Grid.cells);
    const spans = [0, 1].map((axis) => [Math.min(...cells.map((cell) => cell[axis])), Math.max(...cells.map((cell) => cell[axis]))]);
    const size = Levels.closeUp(Math.max(Question.LEAST_WIDTH, ...spans.map(([first, last], axis) => Levels.SCROLLS[axis] * (last - first + 5))));
    const area = Levels.within(spans.map(([first, last], axis) => (first + last + 1 - size[axis]) / 2), size);
    $("candidates").replaceChildren(...question.candidates.map((added, index) => {
      const [label, picture, name] = [document.createElement("label"), shape("svg", {}), `Turn ${"ABCDEFGH"[index]}`];
      const choice = Object.assign(document.createElement("input"), { type: "radio", name: "candidate", value: index });
      const description = `adds ${describe(added)}`;
      Levels.drawLevel(picture, { objects: grid.objects, added, ...area, numbers: false, label: description });
      label.append(choice, textNode("b", name), picture);
      return label;
    }));
    $("predict").disabled = true;
    $("question").showModal();
    $("question-title").focus(); // and not a candidate, which a key that was meant for End turn would pick
    return false;
  }
}
