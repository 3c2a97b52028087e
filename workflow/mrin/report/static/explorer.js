// The report's explorer. Its data is made by explorer.py, where records refer to each other by position.
(() => {
  "use strict";
  const PAGE = 14; // rows of the list
  const OUTCOMES = { win: "a win", loss: "a loss", tie: "a tie" };
  const $ = (id) => document.getElementById(id);
  const data = JSON.parse($("report-data").textContent);
  const names = new Map([...Levels.sprites.values()].map((sprite) => [sprite.channel, sprite.name]));
  const form = $("choices").elements;
  const suggest = $("suggest").querySelector("input");
  const chosen = { view: "tests", method: "influence", example: null, opponent: false, rank: 0 };
  let listed = [];

  function html(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }

  function unpack(gaps) {
    let code = 0;
    return gaps.map((gap) => {
      const cell = Math.floor((code += gap) / names.size);
      return [names.get(code % names.size), Math.floor(cell / Levels.HEIGHT), cell % Levels.HEIGHT];
    });
  }

  // An example is a test instance or a labelling error.
  const testOf = (example) => (example.kind ? data.tests[example.test] : example);
  const instanceOf = (example) => data.instances[testOf(example).instance];
  const overlapOf = (example) => example.scores?.[chosen.method][0];
  const outcomeOf = (example) => example.scores?.[chosen.method][1];
  const additionsOf = (instance) => [...unpack(instance.kept), ...unpack(instance.deleted)];
  const windowOf = ({ state, start }) => ({ objects: unpack(data.states[state]), start, width: Levels.WINDOW });
  const answeredOf = (instance) => ({ ...windowOf(instance), added: additionsOf(instance), removed: unpack(instance.deleted) });
  const placeOf = ([name, x, y]) => `${name} at ${x}, ${y}`;
  const counted = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

  // The list

  function listExamples() {
    const [study, outcome, search] = [form.study.value, form.outcome.value, form.search.value.trim().toLowerCase()];
    const wanted = data[chosen.view].filter(
      (example) =>
        (!study || instanceOf(example).study === study) &&
        (!outcome || (outcome === "scored" ? example.scores : outcomeOf(example) === outcome)) &&
        instanceOf(example).id.toLowerCase().includes(search),
    );
    const key = {
      highest: (example) => -overlapOf(example),
      lowest: overlapOf,
      margin: (example) => example.random - overlapOf(example),
    }[form.order.value];
    return key ? wanted.sort((a, b) => !a.scores - !b.scores || key(a) - key(b) || 0) : wanted;
  }

  function button(pressed, onclick, ...children) {
    return html("button", { type: "button", ariaPressed: pressed, onclick }, ...children);
  }

  function rowOf(example) {
    const about = example.kind ? [html("small", {}, placeOf(example.object))] : [];
    const score = example.scores ? `${overlapOf(example).toFixed(2)} ${outcomeOf(example)}` : "unscored";
    const name = html("span", {}, instanceOf(example).id, ...about);
    return button(example === chosen.example, () => select(example), name, html("span", {}, score));
  }

  /** Replace some buttons, and keep the keyboard's focus among them. */
  function refill(container, ...children) {
    const focused = container.contains(document.activeElement);
    container.replaceChildren(...children);
    const pressed = container.querySelector('[aria-pressed="true"]');
    if (focused) pressed?.focus({ preventScroll: true });
    return pressed;
  }

  function showList() {
    const index = listed.indexOf(chosen.example);
    const first = Math.max(0, Math.min(index - PAGE / 2, listed.length - PAGE));
    const row = refill($("list"), ...listed.slice(first, first + PAGE).map(rowOf));
    $("list").scrollTop = row.offsetTop - row.offsetHeight;
    $("position").textContent = `${(index + 1).toLocaleString("en")} of ${listed.length.toLocaleString("en")}`;
    $("previous").disabled = index === 0;
    $("next").disabled = index === listed.length - 1;
  }

  // The pictures. A panel is Levels.drawLevel's options with a title and a note; `action` is what is matched.

  function testPanels(test) {
    const instance = data.instances[test.instance];
    const acting = suggest.checked ? instance : data.instances[test.action];
    const added = suggest.checked ? unpack(test.suggestions) : additionsOf(acting);
    const note = suggest.checked ? `with the agent’s ${counted(added.length, "suggestion")}` : `with the AI’s ${counted(added.length, "addition")}`;
    const state = { ...windowOf(instance), title: "The state", note: "as the designer handed it over" };
    const shown = { ...windowOf(acting), added, title: acting === instance ? "The state" : "The next turn", note };
    const action = { objects: added, start: acting.start, width: Levels.WINDOW };
    return { panels: acting === instance ? [shown] : [state, shown], matched: shown, action };
  }

  function errorPanels(error) {
    const { width } = data.levels[instanceOf(error).level];
    const [before, changed] = [error.iState, error.dState].map((state) => unpack(data.states[state]));
    const without = (objects, others) => {
      const keys = new Set(others.map(String));
      return objects.filter((object) => !keys.has(String(object)));
    };
    const after = [...without(before, changed), ...without(changed, before)];
    const start = Math.max(0, Math.min(error.object[1] - Levels.WINDOW / 2, width - Levels.WINDOW));
    const near = { start, width: Levels.WINDOW, selected: error.object };
    const positive = error.kind === "false_positive";
    const dState = { objects: changed, width, whole: true, title: "D-state", note: "all that differs between the two, in the whole level" };
    const panels = [
      { ...near, objects: before, added: [error.object], title: "I-state", note: `the AI adds it, and the designer ${positive ? "keeps" : "deletes"} it` },
      { ...near, objects: after, removed: positive ? [error.object] : [], title: "C-state", note: `later, the designer ${positive ? "deletes it" : "puts it back"}` },
      dState,
    ];
    return { panels, matched: dState, action: dState };
  }

  function sourcePanels(test, [position, score], action) {
    const teacher = data.instances[position];
    const { id, width, objects } = data.levels[teacher.level];
    const level = { objects: unpack(objects), width };
    const matches = Patches.match(action, level, data.patchSize);
    const weight = chosen.method === "mrin" ? `${score} of ${test.voters} votes in filter ${test.filter}` : `influence ${score.toPrecision(3).replace("-", "−")}`;
    const title = `${chosen.opponent ? "Opponent" : "Responsible instance"} ${chosen.rank + 1}`;
    const panels = [
      { ...answeredOf(teacher), title, note: `${teacher.id}, ${weight}` },
      {
        ...level, whole: true, frame: teacher.start, patches: matches.inLevel, title: chosen.opponent ? "The opponent’s final level" : "The responsible level",
        note: `${id} (${teacher.study}), as its designer finished it, matches ${matches.inAction.length} of ${matches.total} patches`,
      },
    ];
    return { panels, patches: matches.inAction };
  }

  function drawPanels(panels) {
    $("panels").replaceChildren();
    for (const panel of panels) {
      const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
      const caption = html("figcaption", {}, html("b", {}, panel.title), ` ${panel.note}`);
      const picture = html("div", { className: "scroll" }, svg);
      svg.classList.add("level"); // so that it has its width before it is drawn
      svg.style.setProperty("--columns", panel.width);
      $("panels").append(html("figure", { className: panel.whole ? "whole" : "" }, caption, picture));
      Levels.drawLevel(svg, { ...panel, patchSize: data.patchSize, label: caption.textContent });
      const focus = panel.patches?.length ? panel.patches.map(([x]) => x).sort((a, b) => a - b)[panel.patches.length >> 1] : 0;
      picture.scrollLeft = (focus / panel.width) * picture.scrollWidth - picture.clientWidth / 2;
    }
    const has = (option) => panels.some((panel) => panel[option]?.length);
    const marks = { added: has("added"), removed: has("removed"), selected: has("selected"), patch: has("patches"), frame: panels.some((panel) => "frame" in panel) };
    Levels.legend($("key"), {
      names: panels.flatMap((panel) => [...panel.objects, ...(panel.added ?? [])].map(([name]) => name)),
      marks: Object.keys(marks).filter((kind) => marks[kind]),
      labels: { removed: "Deleted by the designer", selected: "The mislabelled addition", frame: "The training instance’s window" },
    });
  }

  function verdictOf(example) {
    const lead = example.kind ? `A ${example.kind.replace("_", " ")}: ${placeOf(example.object)}. ` : "";
    if (!example.scores) {
      return `${lead}The evaluation does not score this one: ${example.kind ? "its D-state is empty" : "its action is too small, or missing"}.`;
    }
    const levels = data.responsibleLevels > 1 ? `The ${data.responsibleLevels} most responsible levels have` : "The most responsible level has";
    const figures = `${overlapOf(example).toFixed(3)} with the ${example.kind ? "D-state" : "logged action"}, and random levels ${example.random.toFixed(3)}`;
    return `${lead}${levels} an overlap of ${figures}: ${OUTCOMES[outcomeOf(example)]}.`;
  }

  function showRanks(container, label, sources, opponent) {
    const buttons = sources.map((_, rank) =>
      button(chosen.opponent === opponent && chosen.rank === rank, () => showDetail({ opponent, rank }), rank + 1),
    );
    container.hidden = !buttons.length;
    refill(container, label, html("span", { className: "segmented", role: "group", ariaLabel: label }, ...buttons));
  }

  function showDetail(change = {}) {
    const { example, method, opponent, rank } = Object.assign(chosen, change);
    const [test, { id, study }] = [testOf(example), instanceOf(example)];
    const origin = data.origins[study];
    $("name").textContent = id;
    Object.assign($("study-origin"), { textContent: `${study}: ${origin}`, className: `badge ${origin === "real" ? "real" : "simulated"}` });
    $("suggest").hidden = Boolean(example.kind);
    showRanks($("supporters"), "Most responsible", test[method], false);
    showRanks($("opponents"), "Opponents", method === "influence" ? test.opponents : [], true);
    const { panels, matched, action } = example.kind ? errorPanels(example) : testPanels(test);
    const source = test[opponent ? "opponents" : method][rank];
    $("verdict").textContent = (source ? "" : "No training instance is responsible. ") + verdictOf(example);
    if (source) {
      const answer = sourcePanels(test, source, action);
      matched.patches = answer.patches;
      // A D-state stands next to the level that it is matched with.
      panels.push(...(example.kind ? answer.panels.reverse() : answer.panels));
    }
    drawPanels(panels);
  }

  function select(example) {
    Object.assign(chosen, { example, opponent: false, rank: 0 });
    $("nothing").hidden = Boolean(example);
    $("browser").hidden = !example;
    if (!example) return;
    showList();
    showDetail();
  }

  const toggles = document.querySelectorAll('button[name="view"], button[name="method"]');

  /** List anew. A change of method keeps the example, to let the two answers be compared. */
  function refresh({ keep = false } = {}) {
    for (const toggle of toggles) toggle.ariaPressed = chosen[toggle.name] === toggle.value;
    listed = listExamples();
    const none = `This run has no ${chosen.view === "tests" ? "test instances" : "labelling errors"}.`;
    $("nothing").textContent = data[chosen.view].length ? "No example fits these choices." : none;
    select(keep && listed.includes(chosen.example) ? chosen.example : listed[0]);
  }

  function step(by) {
    select(listed[listed.indexOf(chosen.example) + by] ?? chosen.example);
  }

  for (const toggle of toggles) {
    toggle.onclick = () => {
      chosen[toggle.name] = toggle.value;
      refresh({ keep: true });
    };
  }
  $("choices").oninput = () => refresh();
  $("choices").onsubmit = (event) => event.preventDefault();
  $("previous").onclick = () => step(-1);
  $("next").onclick = () => step(1);
  $("list").onkeydown = (event) => {
    const by = { ArrowUp: -1, ArrowDown: 1, PageUp: -PAGE, PageDown: PAGE }[event.key];
    if (!by) return;
    event.preventDefault();
    step(by);
  };
  suggest.onchange = () => showDetail();

  refresh();
  Levels.legend($("all-sprites"));
  for (const svg of document.querySelectorAll("svg[data-filter]")) {
    const instance = data.instances[data.filters[svg.dataset.filter]];
    // These are far down the page, so the first screen need not wait for them.
    const draw = () => Levels.drawLevel(svg, { ...answeredOf(instance), numbers: false, label: instance.id });
    requestAnimationFrame(() => setTimeout(draw));
  }
})();
