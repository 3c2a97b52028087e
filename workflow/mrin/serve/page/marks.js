// What the editor draws over a picture of Levels.drawLevel, and its words for a group of additions.
"use strict";
const CELL = 16; // the sheet's units

/** Such as "Pipe + 2 × PipeBody at 8, 2", from the top down. The place is that of the leftmost, lowest object. */
function describe(objects) {
  const [, x, y] = objects.reduce((a, b) => ((a[1] - b[1] || a[2] - b[2]) <= 0 ? a : b));
  const counts = new Map();
  for (const [name] of fromTheTop(objects)) counts.set(name, (counts.get(name) ?? 0) + 1);
  return `${[...counts].map(([name, count]) => `${count > 1 ? `${count} × ` : ""}${name}`).join(" + ")} at ${x}, ${y}`;
}

const fromTheTop = (objects) => [...objects].sort((a, b) => b[2] - a[2]);
const iconOf = (objects) => Levels.icon(fromTheTop(objects)[0][0]);

/** One line around all of `objects`, in a picture that begins at column `start`. */
function outline(objects, className, start = 0) {
  const cells = objects.flatMap(Grid.cells);
  const covered = new Set(cells.map(String));
  const edges = cells.flatMap(([x, y]) => {
    const [left, top] = [(x - start) * CELL, (Levels.HEIGHT - 1 - y) * CELL];
    const sides = [
      [[x, y + 1], `M${left} ${top}h${CELL}`],
      [[x, y - 1], `M${left} ${top + CELL}h${CELL}`],
      [[x - 1, y], `M${left} ${top}v${CELL}`],
      [[x + 1, y], `M${left + CELL} ${top}v${CELL}`],
    ];
    return sides.filter(([neighbour]) => !covered.has(String(neighbour))).map(([, edge]) => edge);
  });
  const group = shape("g", { class: `outline ${className}` });
  group.append(shape("path", { d: edges.join("") }), shape("path", { d: edges.join("") })); // a casing, then the line
  return group;
}

function windowMark(start) {
  const group = shape("g", { id: "window", "data-start": start });
  const label = shape("text", { x: start * CELL + 5, y: 13 });
  label.append("The AI will look at these columns");
  group.append(shape("path", { d: `M${start * CELL + 1} 9V2h${Levels.WINDOW * CELL - 2}V9` }), label);
  return group;
}
