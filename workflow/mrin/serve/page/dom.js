// What all parts of the page use.
"use strict";
const $ = (id) => document.getElementById(id);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const textNode = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
const randomHex = (bytes) => Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** Storage may be forbidden or full. Then this returns null. */
function withStorage(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

/** Only when it differs, since a screen reader announces each change. */
function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/** Keep a button for each item in `container`. They are reused, so that a redraw loses neither a click nor the focus. */
function choices(container, items, { chosen, label, content, choose }) {
  while (container.children.length > items.length) container.lastChild.remove();
  while (container.children.length < items.length) container.append(document.createElement("button"));
  return items.map((item, index) => {
    const button = container.children[index];
    button.ariaPressed = index === chosen;
    button.tabIndex = index === Math.max(chosen, 0) ? 0 : -1;
    button.onclick = () => choose(index);
    if (button.title !== label(item, index)) {
      button.title = label(item, index);
      button.replaceChildren(...content(item, index));
    }
    return button;
  });
}

/** A double or triple click is one press, although the first has put something else under the pointer. */
const Press = {
  REST: 400, // milliseconds; not every touch screen counts taps

  /** `buttons` pairs each id with what it does. After any of them, all of them rest. */
  once(buttons) {
    const rest = (resting) => Object.keys(buttons).forEach((id) => ($(id).ariaDisabled = resting));
    for (const [id, action] of Object.entries(buttons)) {
      $(id).onclick = (event) => {
        if ($(id).ariaDisabled === "true" || event.detail > 1) return;
        rest(true);
        setTimeout(() => rest(false), Press.REST);
        action();
      };
      $(id).addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
    }
  },
};

/** A message for each cause, which stays for as long as its cause does. */
const Banner = {
  texts: new Map(),

  set(cause, text) {
    if (text) this.texts.set(cause, `${text[0].toUpperCase()}${text.slice(1)}.`);
    else this.texts.delete(cause);
    setText("problem", [...this.texts.values()].join("\n"));
    $("problem").hidden = !this.texts.size;
  },
};
