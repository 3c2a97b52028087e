// The pictures outside the explorer, and the links that lead into it.
(() => {
  "use strict";
  const $ = (id) => document.getElementById(id);
  const typicalOf = ({ data }) => data.tests[data.typical];

  if ($("typical")) {
    const records = Records($("typical").dataset.of);
    const choice = { example: typicalOf(records), method: "influence", opponent: false, rank: 0 };
    Explanation(records).draw($("typical-panels"), $("typical-key"), choice, { plain: true });
  }
  for (const link of document.querySelectorAll("a[data-typical]")) {
    const records = Records(link.dataset.typical);
    const { study, id } = records.instanceOf(typicalOf(records));
    Explorer.linkTo(link, records.run, { study, example: id });
  }
  for (const link of document.querySelectorAll("a[data-explore]")) Explorer.linkTo(link, link.dataset.explore);

  Levels.legend($("all-sprites"));
  const own = Records(Explorer.OWN_RUN);
  for (const svg of document.querySelectorAll("svg[data-filter]")) {
    const instance = own.data.instances[own.data.filters[svg.dataset.filter]];
    Levels.drawLevel(svg, { ...Explanation(own).answeredOf(instance), numbers: false, label: instance.id });
  }
})();
