// Tables and tiles, which are both made of the cells of tables.py.
{
  const h = React.createElement;
  const LEAST_SPARK_RANGE = 0.4;

  const tipped = (tip, focusable) => (tip ? { "data-tip": tip, tabIndex: focusable ? undefined : 0 } : {});

  // Lines share a least range, so that noise in a steady metric does not look like a fall.
  const sparkline = (spark) => {
    const known = spark?.values.filter((value) => value !== null);
    if (!known?.length) return null;
    const levels = [...known, spark.baseline ?? known[0]];
    const [low, high] = [Math.min(...levels), Math.max(...levels)];
    const y = (value) => (15 - (26 * (value - (low + high) / 2)) / Math.max(high - low, LEAST_SPARK_RANGE)).toFixed(1);
    const x = (place) => ((100 * place) / Math.max(spark.values.length - 1, 1)).toFixed(1);
    const line = (values) =>
      values.map((value, at) => (value === null ? "" : `${(values[at - 1] ?? null) === null ? "M" : "L"}${x(at)} ${y(value)}h0`)).join("");
    const alerting = spark.values.map((value, at) => (spark.alerting[at] ? value : null));
    return h(
      "svg",
      { className: "spark", viewBox: "0 0 100 30", preserveAspectRatio: "none", "aria-hidden": true },
      spark.baseline !== null && h("path", { className: "level", d: `M0 ${y(spark.baseline)}H100` }),
      h("path", { d: line(spark.values) }),
      h("path", { className: "alerting", d: line(alerting) }),
    );
  };

  const cell = ({ text, note, tone, href, tip, spark }) =>
    h(
      href ? "a" : "div",
      { className: `cell ${tone}`, href: href || undefined, ...tipped(tip, href) },
      h("div", null, h("span", { className: "text" }, text), note && h("small", null, note)),
      sparkline(spark),
    );

  const heading = ({ text, tip, numeric, order, href }, key) =>
    h(
      "th",
      { key, scope: "col", className: numeric ? "numeric" : undefined, "aria-sort": order ?? undefined },
      h(href ? "a" : "span", { href: href ?? undefined, ...tipped(tip, href) }, text),
    );

  rocmon.Table = ({ id, content }) =>
    React.useMemo(() => {
      const { title, headings, rows, empty, extent, previous, next, csv } = JSON.parse(content);
      if (!rows.length) return h("p", { id, className: "empty" }, empty);
      const line = (cells, key) =>
        h("tr", { key }, ...cells.map((each, at) => h("td", { className: headings[at].numeric ? "numeric" : undefined }, cell(each))));
      const turn = (text, href) => extent && h("a", { href: href ?? undefined, className: "button" }, text);
      const table = h(
        "table",
        { "aria-label": title },
        h("thead", null, h("tr", null, headings.map(heading))),
        h("tbody", null, rows.map(line)),
      );
      return h(
        "div",
        { id, className: "table" },
        h("div", { className: "scroll" }, table),
        h(
          "footer",
          null,
          turn("Previous", previous),
          turn("Next", next),
          h("span", null, extent),
          h("a", { href: csv, download: "", "aria-label": `Download ${title} as CSV` }, "Download CSV"),
        ),
      );
    }, [id, content]);

  rocmon.Tiles = ({ id, tiles }) => {
    const tile = ([title, { text, note, tone, href, tip, spark }]) =>
      h(
        href ? "a" : "div",
        { key: title, className: `tile ${tone}`, href: href || undefined, ...tipped(tip, href) },
        h("span", { className: "label" }, title),
        h("span", { className: "text" }, text),
        sparkline(spark),
        h("small", null, note),
      );
    return h("div", { id, className: "tiles" }, JSON.parse(tiles).map(tile));
  };
}
