// The local overlap ratio of levels/overlap.py. It runs here because storing the matches of every example with
// each of its top k levels would multiply the report's size. A test holds the two to the same scores.
const Patches = (() => {
  "use strict";

  /** A map from each non-empty patch in the area of some options of Levels.drawLevel to its bottom-left cells. */
  function locate(options, size) {
    const [left, bottom, width, height] = Levels.areaOf(options);
    const grid = Array.from({ length: width }, () => Array(height).fill("")); // the names that are anchored in each cell
    for (const [name, x, y] of Levels.anchored([...options.objects].sort(), options)) grid[x - left][y - bottom] += `${name};`;
    const found = new Map();
    for (let x = 0; x + size <= width; x++) {
      for (let y = 0; y + size <= height; y++) {
        const cells = grid.slice(x, x + size).flatMap((column) => column.slice(y, y + size));
        if (!cells.some(Boolean)) continue;
        const key = cells.join();
        if (!found.has(key)) found.set(key, []);
        found.get(key).push([left + x, bottom + y]);
      }
    }
    return found;
  }

  /** Pair each patch of an action with the level's nearest unused copy. `total` counts all of the action's. */
  function match(action, level, size) {
    const copies = locate(level, size);
    const matches = { inAction: [], inLevel: [], total: 0 };
    for (const [key, cells] of locate(action, size)) {
      const free = copies.get(key) ?? [];
      matches.total += cells.length;
      for (const [x, y] of cells.slice(0, free.length)) {
        const distances = free.map((cell) => Math.abs(cell[0] - x) + Math.abs(cell[1] - y));
        matches.inAction.push([x, y]);
        matches.inLevel.push(...free.splice(distances.indexOf(Math.min(...distances)), 1));
      }
    }
    return matches;
  }

  return { match };
})();
