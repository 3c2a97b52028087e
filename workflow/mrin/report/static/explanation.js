// One explanation as pictures and a verdict. A choice is {example, method, opponent, rank, suggestions}, with rank
// from 0. A panel is Levels.drawLevel's options with a title and a note, and `action` is what is matched.
function Explanation(records) {
  "use strict";
  const { data, unpack, testOf, sourcesOf, stateOf, statesOf, additionsOf, placeOf, kindOf } = records;
  const AROUND = 10; // cells to each side of an addition and of the object that taught it
  const OUTCOMES = { win: "a win", loss: "a loss", tie: "a tie" };

  const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
  const rounded = (overlap) => overlap.toFixed(3);
  const windowOf = (instance) => ({ objects: stateOf(instance), start: instance.start });
  const isCut = (instance) => data.ofLevels.includes(instance.study);
  const answeredOf = (instance) => ({ ...windowOf(instance), added: additionsOf(instance), removed: unpack(instance.deleted) });

  function testPanels({ example: test, suggestions }) {
    const instance = data.instances[test.instance];
    const acting = suggestions ? instance : data.instances[test.action];
    const added = suggestions ? unpack(test.suggestions) : additionsOf(acting);
    const logged = isCut(instance) ? `the ${counted(added.length, "object")} cut away` : `the AI’s ${counted(added.length, "addition")}`;
    const note = suggestions ? `with the agent’s ${counted(added.length, "suggestion")}` : `with ${logged}`;
    const state = { ...windowOf(instance), title: "The state", note: isCut(instance) ? "as cut from a finished level" : "as the designer handed it over" };
    const shown = { ...windowOf(acting), added, title: acting === instance ? "The state" : "The next turn", note };
    const action = { objects: added, start: acting.start };
    return { panels: acting === instance ? [shown] : [state, shown], matched: shown, action };
  }

  // The addition is only outlined where a state lacks it, so that the D-state is just what the two pictures differ in.
  function errorPanels({ example: error }) {
    const { width, height } = data.levels[error.level];
    const [before, after, added, removed] = statesOf(error);
    const corner = error.object.slice(1).map((at, axis) => at - (Levels.WINDOW[axis] >> 1));
    const near = { ...Levels.within(corner, Levels.WINDOW, [width, height]), selected: error.object };
    const [first, later] = error.kind === "false_positive" ? ["keeps", "deleted it"] : ["deletes", "put it back"];
    const note = `all that differs between the two in the whole level: ${counted(added.length, "object")} added and ${removed.length.toLocaleString("en")} removed`;
    const dState = { objects: [...added, ...removed], added, removed, width, height, whole: true, title: "D-state", note };
    const panels = [
      { ...near, objects: before, title: "I-state", note: `before the AI adds the ${error.object[0]}, which the designer ${first}` },
      { ...near, objects: after, title: "C-state", note: `later, when the designer has ${later}` },
      dState,
    ];
    return { panels, matched: dState, action: dState };
  }

  function sourcePanels({ example, method, opponent, rank }, [position, score], action) {
    const [test, teacher] = [testOf(example), data.instances[position]];
    const { id, width, height, objects } = data.levels[teacher.level];
    const level = { objects: unpack(objects), width, height };
    const matches = Patches.match(action, level, data.patchSize);
    const weight = method === "mrin" ? `${score} of ${test.voters} votes in filter ${test.filter}` : `${method} ${score}`;
    const panels = [
      { ...answeredOf(teacher), title: `${opponent ? "Opponent" : "Responsible instance"} ${rank + 1}`, note: `${teacher.id}, ${weight}` },
      {
        ...level, whole: true, frame: teacher.start, patches: matches.inLevel, title: opponent ? "The opponent’s final level" : "The responsible level",
        note: `${id} (${teacher.study})${isCut(teacher) ? "" : ", as its designer finished it,"} matches ${matches.inAction.length} of ${matches.total} patches`,
      },
    ];
    return { panels, matches };
  }

  function inPlainWords(turn, { panels: [teacher, level], matches }) {
    turn.title = "The whole turn";
    Object.assign(teacher, { title: "The responsible training example", note: `with its ${counted(teacher.added.length, "addition")}` });
    Object.assign(level, { title: "The level that this example became", note: `has ${matches.inAction.length} of the turn’s ${matches.total} patches of ${data.patchSize}×${data.patchSize} tiles, in yellow` });
  }

  /** The agent's first suggestion beside the object that taught it, at the same place. teaching.py does the same. */
  function lessonPanels({ example: test }) {
    const [addition, level, teacher] = test.lesson;
    const cornerOf = (object) => [1, 2].map((at, axis) => Levels.SCROLLS[axis] * (object[at] - Math.min(AROUND, addition[at], teacher[at])));
    const near = (object) => ({ ...Levels.within(cornerOf(object), Levels.closeUp(2 * AROUND + 1), [Infinity, Infinity]), selected: object, close: true });
    return [
      { ...near(addition), objects: stateOf(data.instances[test.instance]), added: [addition], title: "The agent’s first suggestion", note: placeOf(addition) },
      { ...near(teacher), objects: unpack(data.levels[level].objects), title: "The object that taught it most", note: `${placeOf(teacher)}, in ${data.levels[level].id}` },
    ];
  }

  function whyUnscored(example) {
    if (example.kind) return "its D-state is empty";
    return `it needs more than ${counted(data.moreThan, "addition")} in ${data.nextTurn ? "the next" : "this"} turn`;
  }

  /** Of the level on show. Only the first can win, and only the logged action has met random levels. */
  function verdictOf({ example, method, opponent, rank, suggestions }, matches) {
    const [score, outcome] = example.scores?.[method] ?? [];
    const unscored = example.scores ? "" : ` The evaluation does not score this example: ${whyUnscored(example)}.`;
    if (!matches) {
      const why = method === "mrin" && testOf(example).filter === null ? ", since this state activates no filter" : "";
      const counts = example.scores ? ` That counts as an overlap of 0, against ${rounded(example.random)} for random levels: ${OUTCOMES[outcome]}.` : "";
      return `By ${method}, no training instance is responsible${why}.${counts}${unscored}`;
    }
    const level = `By ${method}, the level of ${opponent ? "opponent" : "responsible instance"} ${rank + 1}`;
    const action = example.kind ? "the D-state" : suggestions ? "the agent’s suggestions" : isCut(data.instances[example.instance]) ? "what was cut away" : "the logged action";
    if (!matches.total) return `${level} has nothing to match in ${action}.${unscored}`;
    const first = example.scores && !suggestions && !opponent && rank === 0;
    const judged = first && data.responsibleLevels === 1;
    const overlap = `${level} has an overlap of ${rounded(judged ? score : matches.inAction.length / matches.total)} with ${action}`;
    if (suggestions) return `${overlap}, which the evaluation does not score.`;
    if (!example.scores) return `${overlap}.${unscored}`;
    const compared = `${overlap}, against ${rounded(example.random)} for random levels`;
    if (judged) return `${compared}: ${OUTCOMES[outcome]}.`;
    if (first) return `${compared}. The evaluation scores the mean of the top ${data.responsibleLevels} levels, ${rounded(score)}: ${OUTCOMES[outcome]}.`;
    return `${compared}.`;
  }

  function drawPanel(container, panel) {
    const caption = html("figcaption", {}, html("b", {}, panel.title), ` ${panel.note}`);
    const picture = html("div", { className: "scroll" });
    container.append(html("figure", { className: panel.whole ? "whole" : panel.close ? "close" : "" }, caption, picture));
    Levels.drawStrips(picture, { ...panel, patchSize: data.patchSize, label: caption.textContent });
    const columns = (panel.patches ?? []).map(([x]) => x).sort((a, b) => a - b);
    const { width } = Levels.strips(panel)[0];
    picture.scrollLeft = (((columns[columns.length >> 1] ?? 0) % width) / width) * picture.scrollWidth - picture.clientWidth / 2;
  }

  function drawKey(key, panels, { sprites, ofAnError }) {
    const has = (option) => panels.some((panel) => panel[option]?.length);
    const marks = { added: has("added"), removed: has("removed"), selected: has("selected"), patch: has("patches"), frame: panels.some((panel) => "frame" in panel) };
    const shown = (panel) => Levels.anchored([...panel.objects, ...(panel.added ?? [])], panel);
    Levels.legend(key, {
      names: sprites ? panels.flatMap(shown).map(([name]) => name) : [],
      marks: Object.keys(marks).filter((kind) => marks[kind]),
      labels: {
        ...(data.ofLevels.length ? { added: "The action" } : {}), removed: "Deleted by the designer", frame: "The training instance’s window",
        ...(ofAnError ? { added: "Added", removed: "Removed" } : {}),
        selected: panels.some((panel) => panel.close) ? "The suggestion, and what taught it" : "Where the mislabelled addition goes",
      },
    });
  }

  /** Fill `container` with the pictures and `key` with their legend, and return the verdict.
   * The `plain` form is for a reader who has not met the terms, and has no key to the sprites. */
  function draw(container, key, choice, { plain = false } = {}) {
    const { example, method, rank } = choice;
    const { panels, matched, action } = (example.kind ? errorPanels : testPanels)(choice);
    const source = sourcesOf(choice)[rank];
    const answer = source && sourcePanels(choice, source, action);
    if (plain) inPlainWords(matched, answer);
    if (answer) {
      matched.patches = answer.matches.inAction;
      // A D-state stands next to the level that it is matched with.
      panels.push(...(example.kind ? answer.panels.reverse() : answer.panels));
    }
    if (example.lesson && method === "influence") panels[plain ? "unshift" : "push"](...lessonPanels(choice));
    // Drawing measures the page. Were it shorter meanwhile, it would scroll under the pointer.
    container.style.minHeight = `${container.offsetHeight}px`;
    container.replaceChildren();
    for (const panel of panels) drawPanel(container, panel);
    drawKey(key, panels, { sprites: !plain, ofAnError: Boolean(example.kind) });
    container.style.minHeight = "";
    return (example.kind ? `A ${kindOf(example)}: ${placeOf(example.object)}. ` : "") + verdictOf(choice, answer?.matches);
  }

  return { draw, answeredOf, rounded };
}
