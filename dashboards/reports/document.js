// Draws the charts of a document, and again whenever the width changes.
{
  const charts = [...document.querySelectorAll(".chart")];
  const draw = () => Promise.all(charts.map((node) => rocmon.plot(node, node.dataset.figure, node.clientWidth)));

  addEventListener("resize", draw);
  matchMedia("print").addEventListener("change", draw);
  draw().then(() => document.documentElement.removeAttribute("data-busy"));
}
