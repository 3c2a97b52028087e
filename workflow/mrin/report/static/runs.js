// The section of named runs. The page holds every view, and `data-set`, `data-evaluation` and `data-run` say when each shows.
(() => {
  "use strict";
  const section = document.getElementById("runs");
  const selects = [...section.querySelectorAll("select")]; // each under its name in the address
  const warning = document.getElementById("missing-run");

  function show(missing = []) {
    for (const { name, value } of selects) {
      for (const view of section.querySelectorAll(`[data-${name}]`)) view.classList.toggle("away", view.dataset[name] !== value);
    }
    Object.assign(warning, { hidden: !missing.length, textContent: `The link asks for what this report does not have: ${missing.join("; ")}.` });
  }

  for (const select of selects) {
    select.onchange = () => {
      show();
      Address.write({ at: select.name === "run" ? "run" : "runs", ...Object.fromEntries(selects.map(({ name, value }) => [name, value])) });
    };
  }

  Address.follow((address) => {
    for (const select of selects) {
      select.value = address[select.name] ?? select.querySelector("[selected]").value;
    }
    // A select is left blank by a value that it does not have, so no other run stands in for the one asked for.
    show(selects.filter(({ value }) => !value).map(({ name }) => `${name} ${address[name]}`));
  });
})();
