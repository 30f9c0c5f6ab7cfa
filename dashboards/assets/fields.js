// The browser's own inputs, each tied to a choice in the address.
{
  const h = React.createElement;
  const TYPING_MS = 500;

  const labelled = (label, kind, input) => h("label", { className: `field ${kind}` }, h("span", null, label), input);

  // What is being typed or dragged is ahead of the server's answer, which must not pull it back.
  const useDraft = (value) => {
    const [draft, setDraft] = React.useState(null);
    React.useEffect(() => {
      if (draft === null) return;
      const drop = () => setDraft(null);
      if (String(draft) === String(value)) return drop();
      addEventListener("popstate", drop);
      return () => removeEventListener("popstate", drop);
    }, [draft, value]);
    return [draft ?? value, setDraft];
  };

  rocmon.Select = ({ label, options }) => {
    const all = React.useMemo(() => JSON.parse(options), [options]);
    const [place, setDraft] = useDraft(Math.max(0, all.findIndex((option) => option.chosen)));
    const groups = new Map();
    all.forEach(({ group, label: text }, value) => {
      if (!groups.has(group)) groups.set(group, []);
      groups.get(group).push(h("option", { key: value, value }, text));
    });
    const onChange = ({ target }) => {
      setDraft(target.value);
      rocmon.choose(all[target.value].changes);
    };
    const children = [...groups].map(([group, own]) => (group ? h("optgroup", { key: group, label: group }, own) : own));
    const properties = { value: place, onChange, onBlur: () => setDraft(null), "aria-label": label };
    return labelled(label, "select", h("select", properties, children));
  };

  rocmon.Field = ({ label, name, value, kind, clears, attributes }) => {
    const [text, setDraft] = useDraft(value);
    const pending = React.useRef(null);
    const flush = () => {
      const { timer, changes } = pending.current ?? {};
      clearTimeout(timer);
      pending.current = null;
      if (changes) rocmon.choose(changes, kind === "search");
    };
    React.useEffect(() => () => clearTimeout(pending.current?.timer), []);
    const onChange = ({ target }) => {
      setDraft(target.value);
      clearTimeout(pending.current?.timer);
      const changes = { ...Object.fromEntries(clears.map((other) => [other, null])), [name]: target.value };
      // A half-typed number or year is not worth a page.
      const unfinished = !target.validity.valid || (kind === "date" && target.value.startsWith("0"));
      pending.current = unfinished ? null : { changes, timer: setTimeout(flush, kind === "number" ? TYPING_MS : 0) };
    };
    const onBlur = () => {
      if (pending.current) flush();
      else setDraft(null);
    };
    const onKeyDown = ({ key }) => key === "Enter" && flush();
    return labelled(label, kind, h("input", { ...attributes, type: kind, name, value: text, onChange, onBlur, onKeyDown }));
  };

  rocmon.Slider = ({ id, label, name, stops, place }) => {
    const all = React.useMemo(() => JSON.parse(stops), [stops]);
    const [draft, setDraft] = useDraft(place);
    const at = Math.min(draft, all.length - 1);
    const onChange = ({ target }) => {
      setDraft(target.valueAsNumber);
      rocmon.choose({ [name]: all[target.valueAsNumber][0] }, true);
    };
    const range = { type: "range", min: 0, max: all.length - 1, value: at, onChange, onBlur: () => setDraft(null) };
    return h(
      "div",
      { id, className: "slider" },
      h("input", { ...range, "aria-label": label, "aria-valuetext": all[at][1] }),
      h("p", null, `${label}: `, h("strong", null, all[at][1])),
    );
  };

  rocmon.Snippet = ({ text }) => {
    const code = React.useRef();
    const [copied, setCopied] = React.useState(null);
    const onClick = () => {
      // The clipboard is closed to pages served over plain HTTP, where the selection still helps.
      getSelection().selectAllChildren(code.current);
      navigator.clipboard?.writeText(text).then(() => setCopied(text), () => {});
    };
    const button = h("button", { className: "button", onClick }, copied === text ? "Copied" : "Copy");
    return h("div", { className: "snippet" }, h("pre", { ref: code }, text), button);
  };
}
