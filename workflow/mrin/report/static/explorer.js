// The report's explorer: its controls, its list of examples and their place in the address.
const Explorer = (() => {
  "use strict";
  const $ = (id) => document.getElementById(id);
  const form = $("choices").elements;
  const suggest = $("suggest").querySelector("input");
  const toggles = document.querySelectorAll('button[name="view"], button[name="method"]');
  const FILTERS = { only: form.study, kind: form.kind, show: form.outcome, sort: form.order, find: form.search }; // by their names in the address
  const FIRST = { opponent: false, rank: 0 };
  const chosen = { view: "tests", method: "influence", example: null, ...FIRST };
  let records, explanation, data, instanceOf, placeOf, kindOf; // of the run on show
  let listed = [];
  let typing = false; // a search is one step of the history, and not one for each letter

  const overlapOf = (example) => example.scores?.[chosen.method][0];
  const outcomeOf = (example) => example.scores?.[chosen.method][1];
  const namesOf = (example) => ({ study: instanceOf(example).study, example: instanceOf(example).id, object: example.kind ? placeOf(example.object) : "" });
  const aboutOf = (example) => (example.kind ? `${kindOf(example)}: ${placeOf(example.object)}` : "");
  const sourcesOf = (opponent) => records.sourcesOf({ ...chosen, opponent });
  const OWN_RUN = form.of.options[0].value;

  /** Turn to a run's examples. The list keeps to the same study if the run has it. */
  function open(run) {
    form.of.value = run;
    if (records?.run === run) return;
    records = Records(run);
    explanation = Explanation(records);
    ({ data, instanceOf, placeOf, kindOf } = records);
    const study = form.study.value;
    form.study.replaceChildren(new Option("all", ""), ...data.testSets.map((name) => new Option(name, name, false, name === study)));
  }

  /** The example that has some `names`, of those that `namesOf` gives. As elsewhere in mrin, an id may be `study/id`. */
  function named(names) {
    const fits = (own) => [own.example, `${own.study}/${own.example}`].includes(names.example) && ["study", "object"].every((key) => !names[key] || names[key] === own[key]);
    return data[chosen.view].find((example) => fits(namesOf(example)));
  }

  // The list

  const folded = (text) => text.normalize("NFKC").toLowerCase().replaceAll("_", " ");

  /** Those that hold the whole text. If none does, it may be a `study/id`, or else words that lie apart. */
  function found(examples, text) {
    if (!text) return examples;
    const described = examples.map((example) => folded(`${instanceOf(example).id}\n${aboutOf(example)}`));
    const inStudy = described.map((each, index) => `${folded(instanceOf(examples[index]).study)}/${each}`);
    const holding = (texts, parts) => examples.filter((_, index) => parts.every((part) => texts[index].includes(part)));
    const whole = [folded(text)];
    for (const [texts, parts] of [[described, whole], [inStudy, whole], [inStudy, text.split(/\s+/).map(folded)]]) {
      const hits = holding(texts, parts);
      if (hits.length) return hits;
    }
    return [];
  }

  function relist() {
    const [study, kind, outcome] = [form.study.value, form.kind.value, form.outcome.value];
    const wanted = found(data[chosen.view], form.search.value.trim()).filter(
      (example) =>
        (!study || instanceOf(example).study === study) &&
        (!kind || !example.kind || example.kind === kind) &&
        (!outcome || (outcome === "scored" ? example.scores : outcomeOf(example) === outcome)),
    );
    const key = {
      highest: (example) => -overlapOf(example),
      lowest: overlapOf,
      margin: (example) => example.random - overlapOf(example),
    }[form.order.value];
    listed = key ? wanted.sort((a, b) => !a.scores - !b.scores || key(a) - key(b) || 0) : wanted;
    $("list").className = chosen.view;
    list.fill(listed);
  }

  /** The scored example in the middle of the list, so that the first that a reader sees is not the best. */
  function middle() {
    const scored = listed.filter((example) => example.scores);
    return scored[scored.length >> 1] ?? listed[0];
  }

  function cellsOf(example) {
    const { id } = instanceOf(example);
    const score = example.scores ? `${explanation.rounded(overlapOf(example))} ${outcomeOf(example)}` : "unscored";
    const about = example.kind ? [html("small", {}, aboutOf(example))] : [];
    return [html("span", { title: id }, html("bdi", {}, id)), html("span", {}, score), ...about];
  }

  const list = ScrollingList($("list"), { cellsOf, onchoose: (example) => choose({ example, ...FIRST }) });

  // Showing what is chosen

  function showRanks(container, label, opponent) {
    const buttonOf = (_, rank) => {
      const ariaPressed = chosen.opponent === opponent && chosen.rank === rank;
      return html("button", { type: "button", ariaPressed, onclick: () => choose({ opponent, rank }) }, rank + 1);
    };
    const buttons = chosen.example ? sourcesOf(opponent).map(buttonOf) : [];
    const focused = container.contains(document.activeElement);
    container.hidden = !buttons.length;
    container.replaceChildren(label, html("span", { className: "segmented", role: "group", ariaLabel: label }, ...buttons));
    if (focused) container.querySelector('[aria-pressed="true"]')?.focus({ preventScroll: true });
  }

  function showExample() {
    const { example, method } = chosen;
    const { id, study } = instanceOf(example);
    const origin = data.origins[study];
    $("name").textContent = id;
    $("method-name").textContent = method;
    $("run-name").textContent = form.of.length > 1 ? ` in run ${records.run}` : "";
    Object.assign($("study-origin"), { textContent: `${study}: ${origin}`, className: `badge ${origin.includes("simulated") ? "simulated" : "real"}` });
    $("suggest").hidden = Boolean(example.kind);
    $("verdict").textContent = explanation.draw($("panels"), $("key"), { ...chosen, suggestions: suggest.checked && !example.kind });
  }

  /** `missing` is what an address asked for that this report does not have. */
  function show(missing = []) {
    const [index, total] = [listed.indexOf(chosen.example), listed.length.toLocaleString("en")];
    const none = `This run has no ${chosen.view === "tests" ? "test instances" : "labelling errors"}.`;
    for (const toggle of toggles) toggle.ariaPressed = chosen[toggle.name] === toggle.value;
    form.kind.parentElement.hidden = chosen.view !== "errors";
    $("position").textContent = index >= 0 ? `${(index + 1).toLocaleString("en")} of ${total}` : chosen.example && listed.length ? `not among these ${total}` : `${total} listed`;
    $("previous").disabled = index <= 0;
    $("next").disabled = index === listed.length - 1;
    Object.assign($("nothing"), { hidden: listed.length > 0, textContent: data[chosen.view].length ? "No example fits these choices." : none });
    Object.assign($("missing"), { hidden: !missing.length, textContent: `The link asks for what this report does not have: ${missing.join("; ")}.` });
    $("example").hidden = !chosen.example;
    list.mark(chosen.example);
    showRanks($("supporters"), "Most responsible", false);
    showRanks($("opponents"), "Opponents", true);
    if (chosen.example) showExample();
  }

  // The address

  /** `names` are those of an example, and `values` those of the filters. Whatever is not given is reset. */
  function addressOf(run, { view = "tests", method = "influence", opponent = false, rank = 0 } = {}, names = {}, values = {}) {
    return {
      at: "explorer",
      of: run === OWN_RUN ? "" : run,
      view: view === "tests" ? "" : view,
      ...{ study: "", example: "", object: "", ...names },
      method,
      rank: String(rank + 1),
      side: opponent ? "opponents" : "",
      ...Object.fromEntries([...Object.keys(FILTERS), "suggestions"].map((name) => [name, values[name]])),
    };
  }

  function record(options) {
    const values = Object.fromEntries(Object.entries(FILTERS).map(([name, control]) => [name, control.selectedIndex === 0 ? "" : control.value]));
    Address.write(addressOf(records.run, chosen, chosen.example ? namesOf(chosen.example) : {}, { ...values, suggestions: suggest.checked ? "yes" : "" }), options);
  }

  function restore(address) {
    const missing = [];
    typing = false;
    const among = (name, options) => {
      if (address[name] && !options.includes(address[name])) missing.push(`${name === "of" ? "run" : name} ${address[name]}`);
      return options.includes(address[name]) ? address[name] : options[0];
    };
    open(among("of", [...form.of.options].map((option) => option.value)));
    const hasRun = !missing.length; // no other run's example stands in for the one asked for
    for (const [name, control] of Object.entries(FILTERS)) {
      control.value = control.options ? among(name, [...control.options].map((option) => option.value)) : (address[name] ?? "");
    }
    suggest.checked = Boolean(address.suggestions);
    Object.assign(chosen, FIRST, { view: among("view", ["tests", "errors"]), method: among("method", ["influence", ...data.methods]) });
    relist();
    const asked = ["study", "example", "object"].filter((name) => address[name]);
    chosen.example = hasRun ? (address.example ? named(address) : middle()) : null;
    if (hasRun && address.example && !chosen.example) missing.push(asked.map((name) => address[name]).join(", "));
    const wanted = { opponent: address.side === "opponents", rank: Number(address.rank ?? 1) - 1 };
    if (chosen.example && sourcesOf(wanted.opponent)[wanted.rank]) Object.assign(chosen, wanted);
    else if (chosen.example && (wanted.opponent || wanted.rank !== 0)) missing.push(`${wanted.opponent ? "opponent" : "rank"} ${address.rank ?? 1}`);
    show(missing);
  }

  // The controls

  function choose(change, options) {
    Object.assign(chosen, change);
    show();
    record(options);
  }

  for (const toggle of toggles) {
    toggle.onclick = () => {
      if (chosen[toggle.name] === toggle.value) return;
      chosen[toggle.name] = toggle.value;
      relist();
      // A change of method keeps the example, listed or not, to let the two answers be compared.
      choose({ example: (toggle.name === "method" && chosen.example) || middle(), ...FIRST });
    };
  }

  form.search.onblur = () => (typing = false);
  $("choices").onsubmit = (event) => event.preventDefault();
  $("choices").oninput = form.search.oninput = (event) => {
    // A change of run keeps the example, if that run has it, to let the two agents be compared.
    const kept = event.target === form.of && (chosen.example ? namesOf(chosen.example) : {});
    open(form.of.value);
    relist();
    choose({ example: kept ? (named(kept) ?? middle()) : listed[0], ...FIRST }, { replace: typing && event.target === form.search });
    typing = event.target === form.search;
  };
  suggest.onchange = () => choose({});

  const stepped = (by) => ({ example: listed[Math.max(0, Math.min(listed.indexOf(chosen.example) + by, listed.length - 1))] ?? chosen.example, ...FIRST });
  const stepOf = ({ key }) => ({ ArrowUp: -1, ArrowDown: 1, PageUp: -list.rowsInView(), PageDown: list.rowsInView(), Home: -Infinity, End: Infinity })[key];
  $("previous").onclick = () => choose(stepped(-1));
  $("next").onclick = () => choose(stepped(1));
  // Browsers refuse a flood of addresses, so a key that is held down gives one, when it is let go.
  $("list").onkeyup = (event) => stepOf(event) && record();
  $("list").onkeydown = (event) => {
    if (!stepOf(event) || event.altKey || event.metaKey) return;
    event.preventDefault();
    Object.assign(chosen, stepped(stepOf(event)));
    show();
  };

  Address.follow(restore);

  /** `linkTo` makes a link open a run's explanations, at the example with some `names` if they are given. */
  return { OWN_RUN, linkTo: (link, run, names) => Address.link(link, addressOf(run, {}, names)) };
})();
