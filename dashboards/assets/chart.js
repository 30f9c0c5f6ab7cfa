// A Plotly figure that follows the theme and its box, and whose points can be chosen.
{
  const plotly = new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src: rocmon.plotlyAddress, onload, onerror }));
  });

  const recoloured = (text, swaps) =>
    text.replace(/(?<=(?:color":|\[[\d.]+,)")#[0-9a-f]{6}(?=(?:[0-9a-f]{2})?")/g, (colour) => swaps[colour] ?? colour);

  const choose = ({ points }) => {
    const point = points.find((each) => each.data.meta?.chooses);
    if (point) rocmon.choose({ [point.data.meta.chooses]: String(point.customdata) });
  };

  rocmon.Chart = ({ id, label, figure, height, onDark }) => {
    const box = React.useRef();
    const theme = rocmon.useTheme();
    const [width, setWidth] = React.useState(0);

    React.useLayoutEffect(() => {
      const node = box.current;
      const observer = new ResizeObserver(() => setWidth(node.clientWidth));
      setWidth(node.clientWidth);
      observer.observe(node);
      return () => {
        observer.disconnect();
        window.Plotly?.purge(node);
      };
    }, []);

    React.useLayoutEffect(() => {
      const node = box.current;
      if (!width) return;
      rocmon.whileDrawing(async () => {
        await plotly;
        if (!node.isConnected) return;
        await rocmon.plot(node, theme === "dark" ? recoloured(figure, onDark) : figure, width);
        node.removeAllListeners?.("plotly_click");
        node.on?.("plotly_click", choose);
      });
    }, [figure, theme, width]);

    const style = { minHeight: height };
    return React.createElement("div", { id, ref: box, className: "chart", role: "img", "aria-label": label, style });
  };
}
