// The grid, its tools, its cursor and its overview.
"use strict";
class Board {
  brush = [...Levels.sprites.keys()][0];
  tool = "paint";
  locked = false;
  over = false; // locked for good
  cell = [0, 0]; // under the pointer, or where the arrow keys are
  pointing = false; // whether the cursor shows
  aimed = false; // whether the keys put the cursor where it is, after an addition was last selected
  stroke = null; // the drag under way: its tool, the objects that it has touched, and the grid as it would leave it
  #drawn = null; // what the level shows
  #mapped = null; // and the overview, which waits for a stroke's end
  #corner = [0, 0]; // the bottom left of the view, in cells
  #cursor = shape("g", { id: "cursor" });

  /** `paint` and `erase` get a whole stroke's objects. `pick` is offered an object to select. */
  constructor({ grid, paint, erase, pick, changed }) {
    Object.assign(this, { grid, paint, erase, pick, changed });
    for (const button of $("modes").children) button.onclick = () => this.choose(button.dataset.tool);
    $("map").onpointerdown = $("map").onpointermove = (event) => {
      const [{ left, width }, stage] = [$("map").getBoundingClientRect(), $("stage")];
      if (event.buttons) stage.scrollLeft = ((event.clientX - left) / width) * stage.scrollWidth - stage.clientWidth / 2;
    };
    $("map").hidden = !Levels.SCROLLS[0] || Levels.SCROLLS[1]; // it only moves sideways
    $("stage").onscroll = () => {
      [this.#corner] = this.#edges();
      this.#drawLens();
    };
    $("board").onfocus = () => $("board").matches(":focus-visible") && this.step([0, 0]);
    $("board").onblur = () => this.point(null);
    this.choose("paint");
  }

  get objects() { return (this.stroke?.grid ?? this.grid()).objects; }

  choose(tool, brush = this.brush) {
    Object.assign(this, { tool, brush });
    $("board").dataset.tool = tool;
    for (const button of $("modes").children) {
      button.ariaPressed = button.dataset.tool === tool;
      button.tabIndex = button.dataset.tool === tool ? 0 : -1;
    }
    const sprites = [...Levels.sprites.values()];
    const buttons = choices($("palette"), sprites, {
      chosen: sprites.findIndex(({ name }) => name === brush),
      label: ({ name }) => name,
      content: ({ name }) => [Levels.icon(name)],
      choose: (index) => this.choose("paint", sprites[index].name),
    });
    buttons.forEach((button, index) => Object.assign(button, { className: sprites[index].layer, ariaLabel: button.title }));
    $("palette").classList.toggle("idle", tool !== "paint");
    this.#drawCursor();
  }

  nextBrush(step) {
    const names = [...Levels.sprites.keys()];
    this.choose("paint", names.at((names.indexOf(this.brush) + step) % names.length));
  }

  /** Move the cursor, or hide it with null. A stroke follows it through every cell on the way. */
  point(cell) {
    const [from, unbroken] = [this.cell, this.pointing];
    [this.cell, this.pointing] = [cell ?? from, Boolean(cell)];
    const distance = Math.max(...this.cell.map((at, axis) => Math.abs(at - from[axis])));
    const steps = unbroken ? distance : Math.min(distance, 1); // a stroke that left the board comes back with no line
    for (let step = 1; this.stroke && step <= steps; step++) {
      this.stroke.dragged = true;
      this.#touch(from.map((at, axis) => Math.round(at + ((cell[axis] - at) * step) / steps)));
    }
    this.#drawCursor();
  }

  /** Move the cursor by a key. If the level was scrolled away from it, it first comes into sight. */
  step(by) {
    const seen = this.#inSight().map(([first, last], axis) => Math.max(first, Math.min(last, this.cell[axis])));
    this.#pointWithin(seen, by);
    this.reveal([[this.brush, ...this.cell]]);
  }

  /** Scroll by what is in sight, and take the cursor along. Page Up is the direction -1: left, or up in a tall level. */
  page(direction) {
    this.step([0, 0]);
    const [columns, rows] = this.#inSight().map(([first, last]) => direction * (last - first));
    const by = Levels.SCROLLS[1] ? [0, -rows] : [columns, 0];
    this.#pointWithin(this.cell, by);
    this.scrollTo(this.#edges()[0].map((at, axis) => at + by[axis]));
  }

  /** Put a point of the grid at the bottom left of the view. By default, keep the one that was there before a resize. */
  scrollTo([x, y] = this.#corner) {
    const stage = $("stage");
    stage.scrollTo((x / WIDTH) * stage.scrollWidth, (1 - y / HEIGHT) * stage.scrollHeight - stage.clientHeight);
  }

  /** Focus it on the page's own account. The cursor stays hidden, so a key that was meant for a button paints nothing. */
  takeFocus() {
    $("board").focus({ preventScroll: true });
    this.point(null);
  }

  begin(tool = this.tool) {
    const held = this.locked ? { tool, cells: [] } : null;
    this.stroke = { tool: held ? "select" : tool, touched: [], grid: new Grid(this.grid().objects), dragged: false, held };
    this.#touch(this.cell);
  }

  /** A stroke that began during the AI's turn, and outlasts it, counts from its first cell. */
  lock(locked) {
    const { held, touched } = this.stroke ?? {};
    this.locked = locked;
    if (locked && touched?.length) this.stroke = null;
    if (locked || !held) return;
    Object.assign(this.stroke, { tool: held.tool, grid: new Grid(this.grid().objects), held: null });
    for (const cell of held.cells) this.#touch(cell);
  }

  /** The stroke counts only now, so that a second finger can call it off and a click can be told from a drag. */
  end() {
    if (!this.stroke) return;
    const { tool, touched, dragged } = this.stroke;
    const under = Levels.objectAt(this.grid().objects, this.cell);
    this.cancel();
    if (touched.length) this[tool](touched);
    else if (under && !dragged && tool !== "erase") this.pick(under);
  }

  cancel() {
    this.stroke = null;
    this.changed();
  }

  /** `start` is the AI's next window, and `stuck` the cell beyond which a player cannot get. Either may be null. */
  draw({ added, removed, selected, start, stuck }) {
    const { objects } = this;
    const present = this.stroke ? added.filter((object) => this.stroke.grid.has(object)) : added;
    const picture = JSON.stringify([objects, present, removed, selected, start, stuck, $("level").clientWidth]);
    if (picture !== this.#drawn) { // a full level takes long to draw, and most replies only confirm it
      const svg = $("level");
      Levels.drawLevel(svg, { objects, added: present, removed, width: WIDTH, height: HEIGHT, label: "The level being designed" });
      svg.append(...(start === null ? [] : [windowMark(svg, start)]), ...(stuck ? [stuckMark(svg, stuck)] : []), outline(svg, selected, "selection"), this.#cursor);
      if (this.#drawn === null) this.scrollTo([0, 0]); // a level begins at its bottom
    }
    if (!this.stroke && picture !== this.#mapped && !$("map").hidden) {
      Levels.drawLevel($("overview"), { objects, added: present, width: WIDTH, numbers: false, label: "Overview" });
      this.#mapped = picture;
    }
    this.#drawn = picture;
    this.#drawCursor();
    this.#drawLens();
  }

  /** Scroll as little as brings these objects into sight, or the first of their columns and rows if not all fit. */
  reveal(objects) {
    const stage = $("stage");
    if (!objects.length) return;
    const nearest = (now, cells, count, whole, shown) => {
      const pixels = (cell) => (cell / count) * whole;
      return Math.min(pixels(Math.min(...cells) - 2), Math.max(pixels(Math.max(...cells) + 3) - shown, now));
    };
    stage.scrollLeft = nearest(stage.scrollLeft, objects.map(([, x]) => x), WIDTH, stage.scrollWidth, stage.clientWidth);
    stage.scrollTop = nearest(stage.scrollTop, objects.map(([, , y]) => HEIGHT - 1 - y), HEIGHT, stage.scrollHeight, stage.clientHeight);
  }

  #touch(cell) {
    const { tool, touched, grid, held } = this.stroke;
    held?.cells.push(cell);
    const object = tool === "paint" ? [this.brush, ...cell] : Levels.objectAt(grid.objects, cell);
    if (tool === "erase" && object) grid.remove(object);
    else if (tool !== "paint" || !grid.add(object)) return;
    touched.push(object);
    this.changed();
  }

  #pointWithin(from, by) {
    this.point([WIDTH, HEIGHT].map((size, axis) => Math.max(0, Math.min(size - 1, from[axis] + by[axis]))));
  }

  /** The bottom left and the top right of the view, in cells. */
  #edges() {
    const { scrollLeft, scrollTop, clientWidth, clientHeight, scrollWidth, scrollHeight } = $("stage");
    const point = (left, top) => [(left / scrollWidth) * WIDTH, (1 - top / scrollHeight) * HEIGHT];
    return [point(scrollLeft, scrollTop + clientHeight), point(scrollLeft + clientWidth, scrollTop)];
  }

  /** The first and last column in sight, and the first and last row. */
  #inSight() {
    const [low, high] = this.#edges();
    return low.map((at, axis) => [Math.round(at), Math.round(high[axis]) - 1]);
  }

  #drawLens() {
    const { scrollLeft, clientWidth, scrollWidth } = $("stage");
    $("lens").style.left = `${(100 * scrollLeft) / scrollWidth}%`;
    $("lens").style.width = `${(100 * clientWidth) / scrollWidth}%`;
  }

  #drawCursor() {
    const doing = this.locked ? "" : { paint: `Paint ${this.brush}`, erase: "Erase", select: "Select" }[this.tool];
    setText("hint", doing && this.pointing ? `${doing} at ${this.cell.join(", ")}` : doing);
    if (!this.pointing) return this.#cursor.replaceChildren();
    const placed = [this.brush, ...this.cell];
    if (this.locked || this.tool !== "paint" || !(this.stroke?.grid ?? this.grid()).fits(placed)) {
      return this.#cursor.replaceChildren(outlineOfCells($("level"), [this.cell], "cursor"));
    }
    const { channel, width, height } = Levels.sprites.get(this.brush);
    const [x, y] = Levels.pointOf($("level"), [this.cell[0], this.cell[1] + height - 1]);
    const ghost = shape("use", { href: `#sprite-${channel}`, x, y, width: width * CELL, height: height * CELL });
    this.#cursor.replaceChildren(ghost, outline($("level"), [placed], "cursor"));
  }
}
