"use strict";

/** A scrolling list of buttons. Its rows are of one height, and are made only as they come near the view. */
function ScrollingList(container, { cellsOf, onchoose }) {
  const BLOCK = 100; // rows that are made together
  let items = [];
  let chosen = null; // its button

  const rowHeight = () => container.scrollHeight / items.length;

  function filled(number) {
    const block = container.children[number];
    if (block && !block.firstChild) {
      const buttonOf = (item) => html("button", { type: "button", tabIndex: -1, ariaPressed: false, onclick: () => onchoose(item) }, ...cellsOf(item));
      block.append(...items.slice(number * BLOCK, (number + 1) * BLOCK).map(buttonOf));
    }
    return block;
  }

  function fillView() {
    const number = Math.floor(container.scrollTop / rowHeight() / BLOCK);
    for (const near of [number - 1, number, number + 1]) filled(near);
  }

  function fill(newItems) {
    items = newItems;
    const blocks = Array.from({ length: Math.ceil(items.length / BLOCK) }, () => html("div", {}));
    blocks.forEach((block, number) => block.style.setProperty("--rows", Math.min(BLOCK, items.length - number * BLOCK)));
    container.replaceChildren(...blocks);
    fillView();
  }

  /** Mark an item, if it is listed. The list moves only to bring a row that is out of sight into view. */
  function mark(item) {
    const [index, focused] = [items.indexOf(item), container.contains(document.activeElement)];
    if (chosen) Object.assign(chosen, { ariaPressed: false, tabIndex: -1 });
    chosen = index < 0 ? null : filled(Math.floor(index / BLOCK)).children[index % BLOCK];
    if (!chosen) return;
    Object.assign(chosen, { ariaPressed: true, tabIndex: 0 });
    if (focused) chosen.focus({ preventScroll: true });
    const [top, height, view] = [chosen.offsetTop - container.scrollTop, chosen.offsetHeight, container.clientHeight];
    if (top < -2 * height || top > view + height) container.scrollTop += top - (view - height) / 2;
    else if (!chosen.matches(":hover")) container.scrollTop += Math.min(top, 0) + Math.max(top + height - view, 0);
    fillView();
  }

  container.onscroll = fillView;
  return { fill, mark, rowsInView: () => Math.max(1, Math.floor(container.clientHeight / rowHeight())) };
}
