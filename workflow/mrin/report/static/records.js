// One run's data, which explorer.py makes. Records refer to each other by position, and states are derived.
function readRecords(run, levels) {
  "use strict";
  const element = [...document.querySelectorAll("[data-records]")].find((each) => each.dataset.records === run);
  const data = JSON.parse(element.textContent);
  data.levels = (element.dataset.levels.match(/\d+/g) ?? []).map((position) => levels[position]);
  const names = new Map([...Levels.sprites.values()].map((sprite) => [sprite.channel, sprite.name]));

  function objectOf(code) {
    const cell = Math.floor(code / names.size);
    return [names.get(code % names.size), Math.floor(cell / Levels.MOST_ROWS), cell % Levels.MOST_ROWS];
  }

  function unpack(gaps) {
    let code = 0;
    return gaps.map((gap) => objectOf((code += gap)));
  }

  /** The codes of the objects in a level at a moment of its history. */
  function codesAt({ placed, came, stayed }, moment) {
    const codes = new Set();
    for (let index = 0, code = 0, from = 0; index < placed.length; index++) {
      code += placed[index];
      from += came[index];
      if (from <= moment && (!stayed[index] || moment < from + stayed[index])) codes.add(code);
    }
    return codes;
  }

  function scoresOf(packed) {
    const [random, ...each] = packed ?? [];
    return { random, scores: packed && Object.fromEntries(data.methods.map((method, index) => [method, each[index]])) };
  }

  for (const test of data.tests) Object.assign(test, scoresOf(test.scores));
  data.errors = data.errors.map(([test, positive, code, level, moments, scores]) => ({
    test, kind: positive ? "false_positive" : "false_negative", object: objectOf(code), level, moments, ...scoresOf(scores),
  }));

  // An example is a test instance or a labelling error.
  const testOf = (example) => (example.kind ? data.tests[example.test] : example);
  const instanceOf = (example) => data.instances[testOf(example).instance];

  /** A labelling error's I-state and C-state, and what was added and removed in between, each of the whole level. */
  function statesOf(error) {
    const [before, after] = error.moments.map((moment) => codesAt(data.levels[error.level], moment));
    const only = (these, those) => [...these].filter((code) => !those.has(code));
    return [before, after, only(after, before), only(before, after)].map((codes) => [...codes].map(objectOf));
  }

  return {
    run,
    data,
    unpack,
    testOf,
    instanceOf,
    sourcesOf: ({ example, method, opponent }) => testOf(example).answers[data.methods.indexOf(method)][Number(opponent)],
    statesOf,
    stateOf: ({ level, moment }) => [...codesAt(data.levels[level], moment)].map(objectOf),
    additionsOf: (instance) => [...unpack(instance.kept), ...unpack(instance.deleted)],
    placeOf: ([name, x, y]) => `${name} at ${x}, ${y}`,
    kindOf: (error) => error.kind.replace("_", " "),
  };
}

/** A run's records, which are read when they are first asked for. All runs share one list of levels. */
const Records = (() => {
  const [levels, read] = [JSON.parse(document.getElementById("report-levels").textContent), new Map()];
  return (run) => read.get(run) ?? read.set(run, readRecords(run, levels)).get(run);
})();

/** A new HTML element. Strings among its children are text. */
function html(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}
