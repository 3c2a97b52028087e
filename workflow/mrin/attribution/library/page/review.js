// One suspect at a time, beside a list of which only the visible rows are drawn. Users' text is never parsed as HTML.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const STORE = `mrin-review-${data.key}`;
const ROW = 32; // pixels, as in review.css
const classNames = new Map(data.classes);
const undoable = [];
let decisions = {}; // by row: [id, decision, label, new label]
let current = 0;
let isStored = true;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function withStorage(action) {
  try {
    if (isStored) action();
  } catch {
    isStored = $("unstored").hidden = false;
  }
}

function load() {
  withStorage(() => (decisions = JSON.parse(localStorage.getItem(STORE)) ?? {}));
}

function record(row, decision) {
  load(); // another tab may have added some
  if (decision) decisions[row] = decision;
  else delete decisions[row];
  withStorage(() => localStorage.setItem(STORE, JSON.stringify(decisions)));
}

function decide(decision, label = "") {
  const { row } = data.suspects[current];
  const example = data.examples[row];
  if (label === example.label) [decision, label] = ["keep", ""];
  undoable.push([current, decisions[row]]);
  record(row, [example.id, decision, example.label ?? "", label]);
  go(current + 1);
}

function undo() {
  if (!undoable.length) return;
  const [at, before] = undoable.pop();
  record(data.suspects[at].row, before);
  go(at);
}

function go(at) {
  current = Math.max(0, Math.min(data.suspects.length - 1, at));
  const list = $("list");
  list.scrollTop = Math.max(Math.min(list.scrollTop, current * ROW), (current + 1) * ROW - list.clientHeight);
  draw();
}

function drawList() {
  const first = Math.floor($("list").scrollTop / ROW);
  const rows = data.suspects.slice(first, first + Math.ceil($("list").clientHeight / ROW) + 1).map(({ row }, offset) => {
    const at = first + offset;
    const decision = decisions[row]?.[1];
    const line = element("div", { id: `suspect-${at}`, role: "option", ariaSelected: at === current, onclick: () => go(at) });
    line.style.top = `${at * ROW}px`;
    line.append(element("span", {}, element("span", { className: "muted" }, `${at + 1}. `), [data.examples[row].id, data.examples[row].name].filter(Boolean).join(" · ")));
    if (decision) line.append(element("span", { className: `badge ${decision}` }, decision));
    return line;
  });
  $("rows").replaceChildren(...rows);
  $("list").setAttribute("aria-activedescendant", `suspect-${current}`);
}

function content(example) {
  if (example.image) return element("img", { src: example.image, alt: example.id });
  const tokens = example.tokens?.flatMap(([word, colour]) => [element("span", { style: `background: ${colour}` }, word), " "]);
  return element("p", { className: "text" }, ...(tokens ?? example.cells.map(([, text]) => text)));
}

function table(heads, rows, ownColumn = -1) {
  const line = (tag) => (cells) =>
    element("tr", {}, ...cells.map((text, at) => element(tag, { className: at === ownColumn ? "own" : "" }, text)));
  const parts = [element("thead", {}, line("th")(heads)), element("tbody", {}, ...rows.map(line("td")))];
  return element("div", { className: "scroll" }, element("table", {}, ...parts));
}

function verdict(suspect, example) {
  const strong = (text) => element("strong", {}, text);
  const count = data.estimate === null ? "" : `About ${suspect.wrong} of its labels look wrong. `;
  if (data.positions) return [`${count}The more orange a place is, the more doubtful its label.`];
  const words = ["Its label is ", strong(example.name), ". "];
  if ("suggested" in suspect) words.push("The other examples suggest ", strong(suspect.name), ". ");
  else words.push("The other examples suggest no better one. ");
  const percent = Math.min(99, Math.round(100 * suspect.chance));
  if (suspect.chance !== null) words.push(`The chance that it is wrong is ${percent ? `about ${percent}` : "under 1"}%.`);
  return words;
}

function draw() {
  const suspect = data.suspects[current];
  const example = data.examples[suspect.row];
  const others = suspect.against.map((row) => data.examples[row]);
  const [, decision, , label] = decisions[suspect.row] ?? [];
  const isOther = decision === "relabel" && label !== suspect.suggested;
  const decided = data.suspects.filter(({ row }) => row in decisions).length;
  $("progress").textContent = `${decided.toLocaleString("en")} of ${data.suspects.length.toLocaleString("en")} decided`;
  $("title").textContent = `Suspect ${current + 1}: example ${example.id}`;
  $("verdict").replaceChildren(...verdict(suspect, example));
  for (const name of ["keep", "drop", "relabel"]) $(name).ariaPressed = name === decision && !isOther;
  $("relabel").hidden = !("suggested" in suspect);
  $("relabel").lastChild.textContent = `Relabel as ${suspect.name}`;
  $("label").value = isOther ? (classNames.get(label) ?? label) : "";
  $("label").setCustomValidity("");
  $("undo").disabled = !undoable.length;
  $("save").disabled = !Object.keys(decisions).length;

  const isTable = example.cells?.length > 1; // rows are easiest to compare side by side
  const all = [example, ...others];
  if (isTable) {
    const rows = example.cells.map(([name], at) => [name, ...all.map((each) => each.cells[at]?.[1] ?? "")]);
    const labels = data.positions ? [] : [["Label", ...all.map((each) => each.name)]];
    const heads = ["", "This one", ...others.map((each) => `Similar: ${each.id}`)];
    $("suspect").replaceChildren(table(heads, [...labels, ...rows], 1));
  } else $("suspect").replaceChildren(content(example));
  const figures = (isTable ? [] : others).map((each) =>
    element("figure", {}, content(each), element("figcaption", {}, `${each.id}: `, element("strong", {}, each.name))),
  );
  const changes = suspect.changes?.length ? [table(["Position", "Label", "Suggested"], suspect.changes)] : [];
  $("against-title").textContent = figures.length ? "Similar examples that contradict it" : "";
  $("against").replaceChildren(...figures, ...changes);
  drawList();
}

// A class by its name or number, or else a regression's or a multi-label example's numbers.
function typedLabel(text) {
  const fold = (each) => each.trim().toLowerCase();
  if (data.classes.length) {
    const tests = [([, name]) => name === text, ([, name]) => fold(name) === fold(text), ([label]) => label === text.trim()];
    return tests.map((test) => data.classes.find(test)).find(Boolean)?.[0];
  }
  const numbers = text.trim().split(/\s+/).map((each) => (each ? Number(each) : NaN));
  return numbers.length === data.values && numbers.every(Number.isFinite) ? numbers.join(" ") : undefined;
}

function csv() {
  // A spreadsheet would take a cell with such a beginning for a formula.
  const asText = (text) => (/^[\s=+\-@']/.test(text) && !/^-\d+(\.\d+)?(e[-+]?\d+)?$/.test(text) ? `'${text}` : text);
  const cell = (text) => `"${asText(text).replace(/\s+/g, " ").replaceAll('"', '""')}"`;
  const lines = Object.entries(decisions).map(([row, cells]) => [row, ...cells.map(cell)].join(","));
  return `\ufeff${["row,id,decision,label,new_label", ...lines].join("\r\n")}\r\n`;
}

$("keep").onclick = () => decide("keep");
$("drop").onclick = () => decide("drop");
$("relabel").onclick = () => $("relabel").hidden || decide("relabel", data.suspects[current].suggested);
$("undo").onclick = undo;
$("other").hidden = data.positions;
$("label").oninput = () => $("label").setCustomValidity("");
$("other").onsubmit = (event) => {
  event.preventDefault();
  const label = typedLabel($("label").value);
  if (label === undefined) {
    const numbers = data.values > 1 ? `${data.values} numbers with spaces between them` : "a number, such as 2.5";
    $("label").setCustomValidity(data.classes.length ? "Choose one of the classes." : `Type ${numbers}.`);
    $("label").reportValidity();
    return;
  }
  $("label").blur();
  decide("relabel", label);
};
$("save").onclick = () => {
  load();
  element("a", { download: "decisions.csv", href: URL.createObjectURL(new Blob([csv()], { type: "text/csv" })) }).click();
};
$("list").onscroll = window.onresize = drawList;
window.onstorage = () => (load(), draw());
window.onbeforeunload = (event) => void (isStored || !undoable.length || event.preventDefault());

const page = () => Math.floor($("list").clientHeight / ROW);
const MOVES = { arrowdown: () => 1, arrowright: () => 1, arrowup: () => -1, arrowleft: () => -1 };
const LIST_MOVES = { pagedown: page, pageup: () => -page(), home: () => -Infinity, end: () => Infinity };
const ACTIONS = { k: $("keep").onclick, d: $("drop").onclick, r: $("relabel").onclick, u: undo, l: () => $("label").select() };
document.onkeydown = (event) => {
  const key = event.key.toLowerCase();
  if (event.target === $("label")) return void (key === "escape" && $("label").blur());
  const move = MOVES[key] ?? (event.target === $("list") ? LIST_MOVES[key] : undefined);
  if (event.ctrlKey || event.metaKey || event.altKey || !(move ?? ACTIONS[key])) return;
  event.preventDefault();
  if (move) go(current + move());
  else if (!event.repeat) ACTIONS[key](); // a key that is held down decides only one
};

$("rows").style.height = `${data.suspects.length * ROW}px`;
load();
go(data.suspects.findIndex(({ row }) => !(row in decisions)));
