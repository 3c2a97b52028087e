// Levels in a page; templates/levels.html loads this. The look is in resources/sprites.svg.
// An object is [name, x, y]: a sprite at its bottom-left cell, with y = 0 at the bottom.
const Levels = (() => {
  "use strict";
  const CELL = 16; // the sheet's units
  const BLEED = 4; // units around a level, for the outlines at its edge
  const STRIP = 125; // the most columns of a level in one line
  const table = JSON.parse(document.getElementById("sprite-table").textContent);
  const HEIGHT = table.height;
  const WINDOW = table.window;
  const sprites = new Map(table.sprites.map((sprite) => [sprite.name, sprite]));
  const views = new WeakMap(); // the columns that each <svg> shows

  function element(tag, attributes, children = []) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    for (const child of children) node.append(child);
    return node;
  }

  const boxOf = ([name, x, y]) => [x, y, sprites.get(name).width, sprites.get(name).height];
  const keyOf = (object) => object.slice(0, 3).join();
  const isFunctional = ([name]) => sprites.get(name).layer === "functional";

  function use(symbol, box) {
    const [x, y, width, height] = box.map((cells) => cells * CELL);
    return element("use", { href: `#${symbol}`, x, y: HEIGHT * CELL - y - height, width, height });
  }

  const spriteOf = (object) => use(`sprite-${sprites.get(object[0]).channel}`, boxOf(object));

  function marksOf(kind, boxes) {
    const marks = boxes.map((box) => use(`mark-${kind}`, box));
    if (kind !== "patch") return element("g", {}, marks);
    // The fills hide every edge but the outermost, so overlapping patches read as one region.
    const edges = boxes.map((box) => use("mark-patch-edge", box));
    return element("g", { class: "level-patches" }, [...edges, ...marks]);
  }

  function clipped(children, start, columns, bleed) {
    const [width, height] = [columns * CELL + 2 * bleed, HEIGHT * CELL + 2 * bleed];
    const viewBox = [start * CELL - bleed, -bleed, width, height].join(" ");
    return element("svg", { x: -bleed, y: -bleed, width, height, viewBox }, children);
  }

  function columnNumbers(start, width, size) {
    const step = [5, 10, 20, 50, 100].find((step) => step * CELL >= 4 * size) ?? 200;
    const parts = [];
    for (let column = Math.ceil(start / step) * step; column < start + width; column += step) {
      const [x, y] = [(column - start + 0.5) * CELL, HEIGHT * CELL];
      parts.push(element("path", { class: "level-tick", d: `M${x} ${y + 1}v${size / 3}` }));
      parts.push(element("text", { class: "level-number", x, y: y + 1.4 * size, "font-size": size }, [column]));
    }
    return parts;
  }

  /** Fill `svg` with `width` columns from `start`. The options are those of drawing.py's Panel. */
  function drawLevel(svg, options) {
    const { objects = [], start = 0, width = WINDOW, added = [], removed = [], selected = null } = options;
    const { patches = [], patchSize = 3, frame = null, numbers = true, label = "A level" } = options;
    const visible = (list) =>
      [...new Map(list.map((object) => [keyOf(object), object])).values()]
        .filter(([name, x]) => start - sprites.get(name).width < x && x < start + width)
        .sort((a, b) => isFunctional(a) - isFunctional(b) || a[2] - b[2] || a[1] - b[1]);
    const gone = new Set(removed.map(keyOf));
    const art = [
      use("level-sky", [start, 0, width, HEIGHT]),
      ...visible([...objects.filter((object) => !gone.has(keyOf(object))), ...added]).map(spriteOf),
      element("g", { class: "level-removed" }, visible(removed).map(spriteOf)),
    ];
    const marks = [
      marksOf("patch", patches.map(([x, y]) => [x, y, patchSize, patchSize])),
      marksOf("frame", frame === null ? [] : [[frame, 0, WINDOW, HEIGHT]]),
      marksOf("removed", visible(removed).map(boxOf)),
      marksOf("added", visible(added).map(boxOf)),
      marksOf("selected", visible(selected ? [selected] : []).map(boxOf)),
    ];
    svg.classList.add("level");
    // Numbers come out at 11 px at the width that the picture has now. A hidden one has none yet.
    const size = numbers && (11 * width * CELL) / (svg.clientWidth || width * CELL);
    const below = numbers ? 1.7 * size : BLEED;
    svg.setAttribute("viewBox", [-BLEED, -BLEED, width * CELL + 2 * BLEED, HEIGHT * CELL + BLEED + below].join(" "));
    svg.setAttribute("role", "img");
    svg.setAttribute("aria-label", label);
    svg.replaceChildren(
      clipped(art, start, width, 0),
      clipped(marks, start, width, BLEED),
      ...(numbers ? columnNumbers(start, width, size) : []),
    );
    views.set(svg, { start, width });
  }

  /** drawLevel's options for a wide level, as equal parts to show one below another. */
  function strips(options) {
    const { start = 0, width = WINDOW } = options;
    const count = Math.ceil(width / STRIP);
    const each = Math.ceil(width / count);
    return Array.from({ length: count }, (_, index) => ({ ...options, start: start + Math.min(index * each, width - each), width: each }));
  }

  /** The level's cell [x, y] under a pointer event, or null outside the columns drawn. */
  function cellAt(svg, event) {
    const { start, width } = views.get(svg);
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const [column, row] = [Math.floor(point.x / CELL), Math.floor(point.y / CELL)];
    return column >= 0 && column < width && row >= 0 && row < HEIGHT ? [start + column, HEIGHT - 1 - row] : null;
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
    const viewBox = [-3, (HEIGHT - height) * CELL - 3, width * CELL + 6, Math.min(height, width + 2) * CELL + 6];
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

  return { HEIGHT, WINDOW, sprites, drawLevel, strips, cellAt, objectAt, icon, legend };
})();
