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
    const columns = question.candidates.flat().flatMap(Grid.cells).map(([x]) => x);
    const [first, last] = [Math.min(...columns), Math.max(...columns)];
    const width = Math.max(Question.LEAST_WIDTH, last - first + 5);
    const start = Math.max(0, Math.min(Math.round((first + last + 1 - width) / 2), WIDTH - width));
    $("candidates").replaceChildren(...question.candidates.map((added, index) => {
      const [label, picture, name] = [document.createElement("label"), shape("svg", {}), `Turn ${"ABCDEFGH"[index]}`];
      const choice = Object.assign(document.createElement("input"), { type: "radio", name: "candidate", value: index });
      const description = `adds ${describe(added)}`;
      Levels.drawLevel(picture, { objects: grid.objects, added, start, width, numbers: false, label: description });
      label.append(choice, textNode("b", name), picture);
      return label;
    }));
    $("predict").disabled = true;
    $("question").showModal();
    $("question-title").focus(); // and not a candidate, which a key that was meant for End turn would pick
    return false;
  }
}
