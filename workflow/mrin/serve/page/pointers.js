// A mouse, a pen or fingers on the board. One finger uses the tool, and two scroll.
"use strict";
function listenToPointers(board) {
  const surface = $("board");
  const fingers = new Map(); // where each was last
  const TAP = 10; // pixels that a finger may slip
  let scrolling = false; // until the last finger has lifted
  let travel = 0;

  surface.oncontextmenu = (event) => event.preventDefault();
  surface.onpointerdown = (event) => {
    if (event.pointerType === "touch") {
      fingers.set(event.pointerId, event);
      if (fingers.size > 1) scrolling = true;
    }
    const cell = Levels.cellAt($("level"), event);
    travel = 0;
    board.cancel();
    if (scrolling || !cell || event.button === 1) return board.point(null);
    surface.setPointerCapture(event.pointerId);
    board.point(cell);
    board.begin(event.button === 2 || event.button === 5 ? "erase" : board.tool); // 5 is a pen's other end
  };
  surface.onpointermove = (event) => {
    const last = fingers.get(event.pointerId);
    board.aimed = false;
    if (last) fingers.set(event.pointerId, event);
    if (last && (scrolling || board.over || board.tool === "select")) {
      $("stage").scrollLeft += (last.clientX - event.clientX) / fingers.size;
      (Levels.SCROLLS[1] ? $("stage") : window).scrollBy(0, (last.clientY - event.clientY) / fingers.size);
      travel += Math.hypot(last.clientX - event.clientX, last.clientY - event.clientY);
      if (travel > TAP) board.cancel();
    } else {
      const { left, right, top, bottom } = $("stage").getBoundingClientRect(); // beyond it lie cells that nobody sees
      const inside = left <= event.clientX && event.clientX < right && top <= event.clientY && event.clientY < bottom;
      board.point(inside ? Levels.cellAt($("level"), event) : null);
    }
  };
  surface.onpointerup = surface.onpointercancel = (event) => {
    if (event.type === "pointerup") board.end();
    else board.cancel();
    fingers.delete(event.pointerId);
    if (!fingers.size) scrolling = false;
  };
  surface.onpointerleave = () => board.point(null);
}
