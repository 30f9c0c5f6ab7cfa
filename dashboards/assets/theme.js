// Light and dark: the system's choice, until the button overrules it.
{
  const root = document.documentElement;

  const apply = (theme) => {
    root.dataset.theme = theme;
    dispatchEvent(new Event("rocmon-theme"));
  };

  const subscribe = (listener) => {
    addEventListener("rocmon-theme", listener);
    return () => removeEventListener("rocmon-theme", listener);
  };

  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", ({ matches }) => {
    if (!localStorage.getItem("rocmon-theme")) apply(matches ? "dark" : "light");
  });

  rocmon.useTheme = () => React.useSyncExternalStore(subscribe, () => root.dataset.theme);

  rocmon.Theme = () => {
    const other = rocmon.useTheme() === "dark" ? "light" : "dark";
    const onClick = () => {
      localStorage.setItem("rocmon-theme", other);
      apply(other);
    };
    const label = `Switch to the ${other} theme`;
    return React.createElement("button", { className: "theme", onClick, title: label, "aria-label": label });
  };
}
