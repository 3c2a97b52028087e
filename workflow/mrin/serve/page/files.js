// The level as a file.
"use strict";
/** As the game's own grid of tiles where that loses nothing, and otherwise as the Morai Maker editor saves it. */
function fileOf(objects) {
  const sprites = [...Levels.sprites.values()];
  if (Levels.isMario || sprites.some(({ layer, width, height }) => layer !== "functional" || width * height > 1)) {
    const rows = objects.map((object) => [...object, Levels.sprites.get(object[0]).width, Levels.sprites.get(object[0]).height]);
    return ["csv", [[WIDTH, HEIGHT], ...rows].map(String)];
  }
  const rows = Array.from({ length: HEIGHT }, () => Array(WIDTH).fill(Levels.empty));
  for (const [name, x, y] of objects) rows[HEIGHT - 1 - y][x] = Levels.sprites.get(name).character;
  return [Levels.format, rows.map((row) => row.join(Levels.format === "txt" ? "" : ","))];
}

function saveLevel(name, objects) {
  const [ending, lines] = fileOf(objects);
  const text = lines.map((line) => `${line}\n`).join("");
  const href = URL.createObjectURL(new Blob([text], { type: ending === "csv" ? "text/csv" : "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.${ending}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The server reads it, as it does all level files. Resolves to { objects, beyond, earlier }. */
async function readLevel(key, file) {
  const limit = Number($("file").dataset.limit);
  if (file.size > limit) throw new Error(`${file.name} is over the limit of ${limit / 1024} KiB`);
  const bytes = Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte));
  return call("upload", { key, name: file.name, content: btoa(bytes.join("")) });
}
