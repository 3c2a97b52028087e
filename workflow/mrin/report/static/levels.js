// Levels in a page; templates/levels.html loads this. The look is in game/art.py.
// An object is [name, x, y]: a sprite at its bottom-left cell, with y = 0 at the bottom.
// A picture or a window is known by its `start`, the number of its bottom-left cell, as in levels/level.py.
const Levels = (() => {
  "use strict";
  const CELL = 16; // the sheet's units
  const BLEED = 4; // units around a level, for the outlines at its edge
  const [STRIP, TOWER] = [125, 50]; // the most columns and rows of a level in one piece
  const table = JSON.parse(document.getElementById("sprite-table").textContent);
  const { window: WINDOW, grid: GRID } = table; // each is [width, height]
  const SCROLLS = GRID.map((size, axis) => size > WINDOW[axis]);
  const sprites = new Map(table.sprites.map((sprite) => [sprite.name, sprite]));
  const views = new WeakMap(); // the area that each <svg> shows

  function element(tag, attributes, children = []) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    for (const child of children) node.append(child);
    return node;
  }

  const startAt = (x, y) => x + y * table.widest;
  const corner = (start) => [start % table.widest, Math.floor(start / table.widest)];

  /** [x, y, width, height] for some options of drawLevel. */
  const areaOf = ({ start = 0, width = WINDOW[0], height = WINDOW[1] }) => [...corner(start), width, height];

  function anchored(objects, options) {
    const [left, bottom, width, height] = areaOf(options);
    return objects.filter(([, x, y]) => left <= x && x < left + width && bottom <= y && y < bottom + height);
  }

  /** drawLevel's options for an area of some `size` whose bottom-left cell is as near to `cell` as `limits` allow. */
  function within(cell, size, limits = GRID) {
    const [x, y] = cell.map((at, axis) => Math.max(0, Math.min(Math.round(at), limits[axis] - size[axis])));
    return { start: startAt(x, y), width: size[0], height: size[1] };
  }

  /** The size of a close-up: so many cells where the game scrolls, and otherwise the whole window. */
  const closeUp = (cells) => WINDOW.map((size, axis) => (SCROLLS[axis] ? cells : size));

  const boxOf = ([name, x, y]) => [x, y, sprites.get(name).width, sprites.get(name).height];
  const keyOf = (object) => object.slice(0, 3).join();
  const isFunctional = ([name]) => sprites.get(name).layer === "functional";

  function use(symbol, box) {
    const [x, y, width, height] = box.map((cells) => cells * CELL);
    return element("use", { href: `#${symbol}`, x, y: -y - height, width, height });
  }

  const spriteOf = (object) => use(`sprite-${sprites.get(object[0]).channel}`, boxOf(object));

  function marksOf(kind, boxes) {
    const marks = boxes.map((box) => use(`mark-${kind}`, box));
    if (kind !== "patch") return element("g", {}, marks);
    // The fills hide every edge but the outermost, so overlapping patches read as one region.
    const edges = boxes.map((box) => use("mark-patch-edge", box));
    return element("g", { class: "level-patches" }, [...edges, ...marks]);
  }

  function clipped(children, [left, bottom, columns, rows], bleed) {
    const [width, height] = [columns * CELL + 2 * bleed, rows * CELL + 2 * bleed];
    const viewBox = [left * CELL - bleed, -(bottom + rows) * CELL - bleed, width, height].join(" ");
    return element("svg", { x: -bleed, y: -bleed, width, height, viewBox }, children);
  }

  function numbersOf([start, bottom, width, height], size) {
    const step = [5, 10, 20, 50, 100].find((step) => step * CELL >= 4 * size) ?? 200;
    const parts = [];
    for (let column = Math.ceil(start / step) * step; column < start + width; column += step) {
      const [x, y] = [(column - start + 0.5) * CELL, height * CELL];
      parts.push(element("path", { class: "level-tick", d: `M${x} ${y + 1}v${size / 3}` }));
      parts.push(element("text", { class: "level-number", x, y: y + 1.4 * size, "font-size": size }, [column]));
    }
    for (let row = Math.ceil(bottom / step) * step; SCROLLS[1] && row < bottom + height; row += step) {
      const y = (bottom + height - row - 0.5) * CELL + size / 3;
      parts.push(element("text", { class: "level-number", x: -1.3 * size, y, "font-size": size }, [row]));
    }
    return parts;
  }

  /** Fill `svg` with a part of a level. The options are those of drawing.py's Panel. */
  function drawLevel(svg, options) {
    const { objects = [], added = [], removed = [], selected = null } = options;
    const { patches = [], patchSize = 3, frame = null, numbers = true, label = "A level" } = options;
    const area = areaOf(options);
    const [left, bottom, width, height] = area;
    const visible = (list) =>
      [...new Map(list.map((object) => [keyOf(object), object])).values()]
        .filter(([name, x, y]) => left - sprites.get(name).width < x && x < left + width && bottom - sprites.get(name).height < y && y < bottom + height)
        .sort((a, b) => isFunctional(a) - isFunctional(b) || a[2] - b[2] || a[1] - b[1]);
    const gone = new Set(removed.map(keyOf));
    const art = [
      use("level-sky", area),
      ...visible([...objects.filter((object) => !gone.has(keyOf(object))), ...added]).map(spriteOf),
      element("g", { class: "level-removed" }, visible(removed).map(spriteOf)),
    ];
    const marks = [
      marksOf("patch", patches.map(([x, y]) => [x, y, patchSize, patchSize])),
      marksOf("frame", frame === null ? [] : [areaOf({ start: frame })]),
      marksOf("removed", visible(removed).map(boxOf)),
      marksOf("added", visible(added).map(boxOf)),
      marksOf("selected", visible(selected ? [selected] : []).map(boxOf)),
    ];
    svg.classList.add("level");
    // Numbers come out at 11 px at the width that the picture has now. A hidden one has none yet.
    const size = numbers && (11 * width * CELL) / (svg.clientWidth || width * CELL);
    const below = numbers ? 1.7 * size : BLEED;
    const beside = numbers && SCROLLS[1] ? 2.6 * size : BLEED;
    svg.setAttribute("viewBox", [-beside, -BLEED, width * CELL + beside + BLEED, height * CELL + BLEED + below].join(" "));
    svg.setAttribute("role", "img");
    svg.setAttribute("aria-label", label);
    svg.replaceChildren(
      clipped(art, area, 0),
      clipped(marks, area, BLEED),
      ...(numbers ? numbersOf(area, size) : []),
    );
    views.set(svg, area);
  }

  /** drawLevel's options for a large level in equal parts, which for a tall and narrow one are `towers`. */
  function strips(options) {
    const [x, y, width, height] = areaOf(options);
    const tower = height > 2 * width;
    const [size, most] = tower ? [height, TOWER] : [width, STRIP];
    const count = Math.ceil(size / most);
    const each = Math.ceil(size / count);
    return Array.from({ length: count }, (_, index) => {
      const at = Math.min(index * each, size - each);
      return { ...options, tower, width, ...(tower ? { start: startAt(x, y + at), height: each } : { start: startAt(x + at, y), width: each }) };
    });
  }

  /** Fill an HTML element with an <svg> for each strip. All have their widths before any is drawn. */
  function drawStrips(container, options) {
    const parts = strips(options);
    container.classList.toggle("towers", parts[0].tower);
    container.replaceChildren(...parts.map(({ width }) => element("svg", { class: "level", style: `--columns: ${width}` })));
    parts.forEach((part, index) => drawLevel(container.children[index], part));
  }

  /** The level's cell [x, y] under a pointer event, or null outside what is drawn. */
  function cellAt(svg, event) {
    const [left, bottom, width, height] = views.get(svg);
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const [column, row] = [Math.floor(point.x / CELL), Math.floor(point.y / CELL)];
    return column >= 0 && column < width && row >= 0 && row < height ? [left + column, bottom + height - 1 - row] : null;
  }

  /** Where the top-left corner of a level's cell is in a drawn `svg`, in its units. */
  function pointOf(svg, [x, y]) {
    const [left, bottom, , height] = views.get(svg);
    return [(x - left) * CELL, (bottom + height - 1 - y) * CELL];
  }

  /** The object in front among those that cover a cell, or null. */
  function objectAt(objects, [column, row]) {
    const covering = objects.filter((object) => {
      const [x, y, width, height] = boxOf(object);
      return x <= column && column < x + width && y <= row && row < y + height;
    });
    return covering.find(isFunctional) ?? covering[0] ?? null;
  }

  // A very tall drawing shows only its top.
  function fitted(drawing, width, height) {
    const viewBox = [-3, -height * CELL - 3, width * CELL + 6, Math.min(height, width + 2) * CELL + 6];
    return element("svg", { class: "icon", viewBox: viewBox.join(" "), "aria-hidden": true }, [drawing]);
  }

  /** A small square <svg> of one sprite. */
  const icon = (name) => fitted(spriteOf([name, 0, 0]), sprites.get(name).width, sprites.get(name).height);

  /** Fill an HTML element with the key to the sprites in `names` and the kinds of mark in `marks`. */
  function legend(container, { names = sprites.keys(), marks = [], labels = {} } = {}) {
    const wanted = new Set(names);
    const entry = (picture, text) => {
      const span = document.createElement("span");
      span.append(picture, text);
      return span;
    };
    const labelOf = (kind) => labels[kind] ?? document.getElementById(`mark-${kind}`).dataset.label;
    container.classList.add("legend");
    container.replaceChildren(
      ...marks.map((kind) => entry(fitted(marksOf(kind, [[0, 0, 1, 1]]), 1, 1), labelOf(kind))),
      ...[...sprites.keys()].filter((name) => wanted.has(name)).map((name) => entry(icon(name), name)),
    );
  }

  const game = { WINDOW, GRID, SCROLLS, MOST_ROWS: table.isMario ? GRID[1] : table.widest, isMario: table.isMario, empty: table.empty, format: table.format, sprites };
  return { ...game, areaOf, anchored, within, closeUp, drawLevel, strips, drawStrips, cellAt, pointOf, objectAt, icon, legend };
})();
