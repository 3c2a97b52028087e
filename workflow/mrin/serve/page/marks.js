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

/** One line around all of `objects`, for the picture in `svg`. */
const outline = (svg, objects, className) => outlineOfCells(svg, objects.flatMap(Grid.cells), className);

function outlineOfCells(svg, cells, className) {
  const covered = new Set(cells.map(String));
  const edges = cells.flatMap(([x, y]) => {
    const [left, top] = Levels.pointOf(svg, [x, y]);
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

/** Nothing marks a window that is the whole level. */
function windowMark(svg, start) {
  const [x, y, width, height] = Levels.areaOf({ start });
  const [left, top] = Levels.pointOf(svg, [x, y + height - 1]);
  const group = shape("g", { id: "window", "data-start": start });
  const label = shape("text", { x: left + 5, y: top + 13 });
  label.append(`The AI will look at ${Levels.SCROLLS[1] ? "this part" : "these columns"}`);
  const side = Levels.SCROLLS[1] ? height * CELL - 4 : 7;
  const d = `M${left + 1} ${top + 2 + side}v${-side}h${width * CELL - 2}v${side}${Levels.SCROLLS[1] ? "Z" : ""}`;
  if (Levels.SCROLLS.some(Boolean)) group.append(shape("path", { d }), label);
  return group;
}

/** A flag in the last cell that a player can get to. */
function stuckMark(svg, cell) {
  const [left, top] = Levels.pointOf(svg, cell);
  const group = shape("g", { id: "stuck", "data-cell": cell, transform: `translate(${left} ${top})` });
  const toTheLeft = cell[0] > WIDTH - 7;
  const label = shape("text", { x: toTheLeft ? CELL : 0, y: top ? -4 : CELL + 10, "text-anchor": toTheLeft ? "end" : "start" });
  label.append("A player gets stuck here");
  group.append(shape("circle", { cx: 8, cy: 8, r: 7 }), shape("path", { d: "M4.5 8h7" }), label);
  return group;
}
