// What the editor draws over a picture of Levels.drawLevel, and its words for a group of additions.
"use strict";
const CELL = 16; // the sheet's units

function describe(objects) {
  const [name, x, y] = objects.reduce((a, b) => ((a[1] - b[1] || a[2] - b[2]) <= 0 ? a : b));
  return `${objects.length > 1 ? `${objects.length} × ` : ""}${name} at ${x}, ${y}`;
}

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
  const label = shape("text", { x: (start + Levels.WINDOW / 2) * CELL, y: 13 });
  label.append("The AI will look at these columns");
  group.append(shape("path", { d: `M${start * CELL + 1} 9V2h${Levels.WINDOW * CELL - 2}V9` }), label);
  return group;
}
