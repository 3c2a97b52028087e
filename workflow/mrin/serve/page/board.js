// The grid, its tools and its overview. It shows the editor's rules at once; the server enforces them.
"use strict";
class Board {
  static CELL = 16; // the sheet's units
  static ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
  width = Number($("board").dataset.width);
  brush = "Ground";
  tool = "paint";
  cell = null; // under the pointer, or where the arrow keys are
  stroke = null; // the tool of the drag under way
  #cursor = document.createElementNS("http://www.w3.org/2000/svg", "g");

  /** `pick` is offered an object, and says whether it is one that can be selected. */
  constructor({ objects, edit, pick }) {
    Object.assign(this, { objects, edit, pick });
    this.#cursor.id = "cursor";
    for (const { name, layer } of Levels.sprites.values()) {
      const button = Object.assign(document.createElement("button"), { title: name, ariaLabel: name, className: layer });
      button.append(Levels.icon(name));
      button.onclick = () => this.choose("paint", name);
      $("palette").append(button);
    }
    for (const button of $("modes").children) button.onclick = () => this.choose(button.dataset.tool);
    this.#listen();
    this.choose("paint");
  }

  choose(tool, brush = this.brush) {
    Object.assign(this, { tool, brush });
    $("board").dataset.tool = tool;
    for (const button of $("modes").children) button.ariaPressed = button.dataset.tool === tool;
    for (const button of $("palette").children) button.ariaPressed = tool === "paint" && button.title === brush;
    this.#drawCursor();
  }

  draw(options) {
    Levels.drawLevel($("level"), { ...options, width: this.width, label: "The level being designed" });
    Levels.drawLevel($("overview"), { objects: options.objects, width: this.width, numbers: false, label: "Overview" });
    $("level").append(this.#cursor);
    this.#drawCursor();
    this.#drawLens();
  }

  /** Scroll to a column, unless it is in sight. */
  reveal(column) {
    const { scrollLeft, clientWidth, scrollWidth } = $("stage");
    const x = ((column + 0.5) / this.width) * scrollWidth;
    if (x < scrollLeft + 30 || x > scrollLeft + clientWidth - 30) $("stage").scrollLeft = x - clientWidth / 2;
  }

  fits([name, x, y]) {
    const { width, height, layer } = Levels.sprites.get(name);
    const collides = ([otherName, left, bottom]) => {
      const other = Levels.sprites.get(otherName);
      const across = left < x + width && x < left + other.width;
      return other.layer === layer && across && bottom < y + height && y < bottom + other.height;
    };
    return x + width <= this.width && y + height <= Levels.HEIGHT && !this.objects().some(collides);
  }

  #use(tool, cell, { dragging = false } = {}) {
    const [under, placed] = [Levels.objectAt(this.objects(), cell), [this.brush, ...cell]];
    if (tool === "paint" && this.fits(placed)) this.edit("add", placed);
    else if (under && tool === "erase") this.edit("remove", under);
    else if (under && !dragging && this.pick(under)) this.stroke = null;
  }

  /** A quick drag reports few of the cells that it crosses. */
  #drag(from, to) {
    const steps = Math.max(Math.abs(to[0] - from[0]), Math.abs(to[1] - from[1]));
    for (let step = 1; step <= steps; step++) {
      const cell = from.map((at, axis) => Math.round(at + ((to[axis] - at) * step) / steps));
      this.#use(this.stroke, cell, { dragging: true });
    }
  }

  #listen() {
    const [board, map, stage] = [$("board"), $("map"), $("stage")];
    const moveTo = (cell) => {
      if (this.stroke && this.cell && cell) this.#drag(this.cell, cell);
      this.cell = cell;
      this.#drawCursor();
    };
    board.oncontextmenu = (event) => event.preventDefault();
    board.onpointerdown = (event) => {
      this.cell = Levels.cellAt($("level"), event);
      if (!this.cell || event.button === 1) return;
      board.setPointerCapture(event.pointerId);
      this.stroke = event.button === 2 ? "erase" : this.tool;
      this.#use(this.stroke, this.cell);
    };
    board.onpointermove = (event) => moveTo(Levels.cellAt($("level"), event));
    board.onpointerleave = () => moveTo(null);
    board.onlostpointercapture = () => (this.stroke = null);
    board.onkeydown = (event) => {
      const [cell, step] = [this.cell ?? [0, 0], Board.ARROWS[event.key]];
      const tool = { Enter: this.tool, " ": this.tool, Delete: "erase", Backspace: "erase" }[event.key];
      if (!step && !tool) return;
      event.preventDefault();
      if (tool) return this.#use(tool, cell);
      moveTo([this.width, Levels.HEIGHT].map((size, axis) => Math.max(0, Math.min(size - 1, cell[axis] + step[axis]))));
      this.reveal(this.cell[0]);
    };
    map.onpointerdown = map.onpointermove = (event) => {
      const { left, width } = map.getBoundingClientRect();
      if (event.buttons) stage.scrollLeft = ((event.clientX - left) / width) * stage.scrollWidth - stage.clientWidth / 2;
    };
    stage.onscroll = () => this.#drawLens();
  }

  #drawLens() {
    const { scrollLeft, clientWidth, scrollWidth } = $("stage");
    $("lens").style.left = `${(100 * scrollLeft) / scrollWidth}%`;
    $("lens").style.width = `${(100 * clientWidth) / scrollWidth}%`;
  }

  #drawCursor() {
    const hints = {
      paint: `Drag to paint ${this.brush}. The right button erases.`,
      erase: "Drag to erase.",
      select: "Click one of the AI’s additions.",
    };
    $("hint").textContent = hints[this.tool];
    if (!this.cell) return this.#cursor.replaceChildren();
    const ghost = this.tool === "paint" && this.fits([this.brush, ...this.cell]);
    const { channel, width, height } = ghost ? Levels.sprites.get(this.brush) : { width: 1, height: 1 };
    const box = { x: this.cell[0], y: Levels.HEIGHT - this.cell[1] - height, width, height };
    const shape = (tag) => {
      const node = document.createElementNS(this.#cursor.namespaceURI, tag);
      for (const [name, cells] of Object.entries(box)) node.setAttribute(name, cells * Board.CELL);
      if (tag === "use") node.setAttribute("href", `#sprite-${channel}`);
      return node;
    };
    this.#cursor.replaceChildren(...(ghost ? ["use", "rect"] : ["rect"]).map(shape));
  }
}
