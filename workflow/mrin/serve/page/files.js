// The level as a file, in the form that the Morai Maker editor saves.
"use strict";
function saveLevel(name, objects) {
  const rows = objects.map((object) => [...object, Levels.sprites.get(object[0]).width, Levels.sprites.get(object[0]).height]);
  const text = [[WIDTH, Levels.HEIGHT], ...rows].map((row) => `${row}\n`).join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The server reads it, as it does all level files. Resolves to { objects, beyond, earlier }. */
async function readLevel(key, file) {
  const limit = Number($("file").dataset.limit);
  if (file.size > limit) throw new Error(`${file.name} is over the limit of ${limit / 1024} KiB`);
  const bytes = Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte));
  return call("upload", { key, name: file.name, content: btoa(bytes.join("")) });
}
