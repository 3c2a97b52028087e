// The pictures of templates/generated.html.
(() => {
  "use strict";
  const { axis, options, levels, sources } = JSON.parse(document.getElementById("generated").textContent);
  const quoted = (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

  function part(level, first, length) {
    const size = [level.width, level.height];
    return { ...level, ...Levels.within(axis ? [0, first] : [first, 0], size.with(axis, length), size) };
  }

  document.querySelectorAll(".level-card").forEach((card, index) => {
    const [whole, ...copies] = card.querySelectorAll(".picture");
    const level = { ...levels[index], label: levels[index].file };
    Levels.drawStrips(whole, level);
    whole.onclick = (event) => {
      const svg = event.target.closest("svg.level");
      const cell = svg && Levels.cellAt(svg, event);
      const selected = cell && Levels.objectAt(level.objects, cell);
      const words = selected && ["mrin", "explain", level.file, ...options, "--addition", `${selected[0]} at ${selected[1]}, ${selected[2]}`];
      card.querySelector(".command").textContent = words ? words.map(quoted).join(" ") : "";
      Levels.drawStrips(whole, { ...level, selected });
    };
    card.querySelector(".copy")?.addEventListener("toggle", () => {
      const [length, position, source, there] = level.copy;
      Levels.drawStrips(copies[0], part(level, position, length));
      Levels.drawStrips(copies[1], part({ ...sources[source], label: source }, there, length));
    });
  });
  Levels.legend(document.getElementById("key"), { names: levels.flatMap(({ objects }) => objects.map(([name]) => name)) });
})();
