// The keyboard. editor.html lists the same keys for the designer.
"use strict";
function listenToKeys(studio) {
  const { board, review } = studio;
  const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
  const moves = {
    ...Object.fromEntries(Object.entries(arrows).map(([key, by]) => [key, () => board.step(by)])),
    Home: () => board.step([-WIDTH, 0]),
    End: () => board.step([WIDTH, 0]),
    PageUp: () => board.page(-1),
    PageDown: () => board.page(1),
  };
  const repeatable = {
    ",": () => board.nextBrush(-1),
    ".": () => board.nextBrush(1),
    n: () => review.step(1),
    b: () => review.step(-1),
    "ctrl z": () => studio.retrace("undo"),
    "ctrl shift z": () => studio.retrace("redo"),
    "ctrl y": () => studio.retrace("redo"),
  };
  const single = {
    p: () => board.choose("paint"),
    e: () => board.choose("erase"),
    s: () => board.choose("select"),
    k: () => studio.decide("kept", "key"),
    d: () => studio.decide("deleted", "key"),
    m: () => review.explanation.nextMethod(),
    a: () => studio.anotherTurn(),
    t: () => studio.endTurn(),
    "ctrl s": () => $("save").click(),
    "ctrl o": () => $("open").click(),
  };

  /** A key acts on the level only at a cursor that shows. */
  function use(tool) {
    if (board.pointing && document.activeElement === $("board")) board.step([0, 0]), board.begin(tool), board.end();
  }

  /** Del takes the selected addition, unless the keys have since moved the cursor to something else. */
  function erase({ repeat }) {
    if (!review.selected.length || board.aimed) use("erase");
    else if (!repeat) studio.decide("deleted", "key");
  }

  /** A row of buttons is one stop for Tab, and the keys move within it. */
  function moveInGroup({ target, key }) {
    const back = ["ArrowLeft", "ArrowUp", "Home", "PageUp"].includes(key);
    const next = arrows[key] ? target[back ? "previousElementSibling" : "nextElementSibling"] : [...target.parentNode.children].at(back ? 0 : -1);
    next?.focus();
  }

  function moveOnBoard({ key, shiftKey }) {
    $("board").focus({ preventScroll: true });
    board.aimed = true;
    if (shiftKey) board.step([0, 0]), board.begin();
    moves[key]();
    if (shiftKey) board.end();
  }

  function actionOf(event) {
    const { target, key, code } = event;
    const command = event.ctrlKey || event.metaKey;
    if (event.altKey || $("question").open || target.matches("input") || (target.matches("select") && key.length > 1)) return null;
    if (key === "Escape") return () => board.cancel();
    if (moves[key] && !command) return target === tabbedTo && target.matches("[role=toolbar] > *") ? moveInGroup : moveOnBoard;
    if (["Delete", "Backspace"].includes(key) && !command) return erase;
    if (["Enter", " "].includes(key) && !command && target === $("board")) return () => use();
    // On a keyboard without Latin letters, a key is known by its place.
    const letter = key > "~" ? ({ Comma: ",", Period: "." }[code] ?? code.replace("Key", "")) : key;
    const name = `${command ? (event.shiftKey ? "ctrl shift " : "ctrl ") : ""}${letter.toLowerCase()}`;
    return repeatable[name] ?? (single[name] && event.repeat ? () => {} : single[name]);
  }

  // After a click on a sprite, the arrows are wanted on the level and not in the palette.
  let tabbedTo = null;
  addEventListener("focusin", ({ target }) => (tabbedTo = target.matches(":focus-visible") ? target : null));
  addEventListener("keydown", (event) => {
    const action = actionOf(event);
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}
