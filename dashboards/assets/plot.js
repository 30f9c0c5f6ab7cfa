// Draws a figure, given as JSON, into a node. The dashboard and the documents share it.
{
  const CONFIG = { displayModeBar: false, showSendToCloud: false, doubleClick: false, showTips: false };

  rocmon.plot = (node, figure, width) => {
    const { data, layout } = JSON.parse(figure);
    if (layout.meta?.square) layout.height = Math.min(layout.height, width + 60);
    node.style.minHeight = `${layout.height}px`;
    return Plotly.react(node, data, { ...layout, width }, CONFIG);
  };
}
