// An addition's explanation: the training turns behind it, and the levels that they became.
"use strict";
const describe = ([name, x, y]) => `${name} at ${x}, ${y}`;
const textNode = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

/** Fill `container` with a button for each item. The keyboard's focus stays in its place. */
function choices(container, items, { chosen, content, choose }) {
  const focused = [...container.children].indexOf(document.activeElement);
  const buttons = items.map((item, index) => {
    const button = document.createElement("button");
    button.ariaPressed = index === chosen;
    button.append(...content(item, index));
    button.onclick = () => choose(index);
    return button;
  });
  container.replaceChildren(...buttons);
  buttons[focused]?.focus({ preventScroll: true });
  return buttons;
}

class Explanation {
  #answers = [];
  #method = 0;
  #rank = 0;

  /** Blank the last answer but keep its room, so that Keep and Delete stay under the pointer. */
  wait() {
    $("why").ariaBusy = true;
  }

  show(answers) {
    $("why").ariaBusy = false;
    [this.#answers, this.#rank] = [answers, 0];
    this.draw();
  }

  draw() {
    const answer = this.#answers[this.#method];
    $("why").hidden = !answer;
    if (!answer) return;
    $("choices").hidden = !answer.method;
    $("about").textContent = answer.about ?? "";
    choices($("methods"), answer.method ? this.#answers : [], {
      chosen: this.#method,
      content: ({ method }) => [method],
      choose: (index) => ((this.#method = index), this.show(this.#answers)),
    });
    choices($("teachers"), answer.scores ? answer.teachers : [], {
      chosen: this.#rank,
      content: ({ instance }, index) => [textNode("span", instance), textNode("small", answer.scores[index])],
      choose: (index) => ((this.#rank = index), this.draw()),
    });
    const teacher = answer.teachers[this.#rank];
    [$("taught").hidden, $("untaught").hidden] = [!teacher, Boolean(teacher)];
    if (teacher) this.#drawTeacher(teacher);
  }

  #drawTeacher({ instance, start, state, additions, kept, level, width, objects }) {
    const [added, removed] = [true, false].map((fate) => additions.filter((_, index) => kept[index] === fate));
    $("turn-caption").replaceChildren(textNode("b", "A turn that the AI learned from"), ` · ${instance}`);
    $("level-caption").replaceChildren(textNode("b", "The level that it became"), ` · ${level}`);
    Levels.drawLevel($("teacher-turn"), { objects: state, start, added, removed, label: "The training turn" });
    Levels.drawLevel($("teacher-level"), { objects, width, frame: start, label: "The training level" });
    const labels = { added: `${added.length} kept`, removed: `${removed.length} deleted`, frame: "That turn’s place" };
    Levels.legend($("key"), { names: [], marks: ["added", "removed", "frame"], labels });
  }
}
