// Keeps the page in step with the address and with the store.
{
  const POLL_MS = 5000;
  const GLIDE_MS = 1000;
  const root = document.documentElement;
  const state = { serial: 0, waiting: false, queued: null, stamp: null, glidedAt: 0, drawing: 0 };
  let send = () => {};

  const showBusy = () => root.toggleAttribute("data-busy", state.waiting || state.drawing > 0);

  const ask = (approximate = true) => {
    state.waiting = approximate;
    showBusy();
    send({ query: location.search.slice(1), serial: ++state.serial, approximate });
  };

  const changed = (changes) => {
    const url = new URL(location.href);
    for (const [name, value] of Object.entries(changes)) {
      if (value === null || value === "") url.searchParams.delete(name);
      else url.searchParams.set(name, value);
    }
    return url;
  };

  const go = (url, replace = false) => {
    if (url.pathname !== location.pathname) scrollTo(0, 0);
    history[replace || url.href === location.href ? "replaceState" : "pushState"](null, "", url);
    ask();
  };

  // Dragging and typing glide: they send one request at a time, and leave one step to go Back to.
  rocmon.choose = (changes, gliding = false) => {
    state.queued = gliding && state.waiting ? changes : null;
    if (state.queued) return;
    go(changed(changes), gliding && Date.now() - state.glidedAt < GLIDE_MS);
    state.glidedAt = gliding ? Date.now() : 0;
  };

  rocmon.whileDrawing = async (work) => {
    state.drawing += 1;
    showBusy();
    try {
      await work();
    } finally {
      state.drawing -= 1;
      showBusy();
    }
  };

  const follow = (event) => {
    const link = event.target.closest("a[href]:not([download], [href^='#'])");
    if (!link || event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    state.queued = null;
    go(new URL(link.href));
  };

  rocmon.Router = ({ prefix, answer, setProps }) => {
    const [offline, setOffline] = React.useState(false);

    React.useEffect(() => {
      send = (request) => {
        const page = decodeURI(location.pathname).slice(prefix.length).replace(/^\/|\/$/g, "");
        setProps({ request: { ...request, page } });
      };
      const poll = async () => {
        if (document.hidden) return;
        const response = await fetch(`${location.origin}${prefix}/stamp`).catch(() => null);
        setOffline(!response?.ok);
        if (!response?.ok) Object.assign(state, { waiting: false, stamp: null });
        else if ((await response.text()) !== state.stamp && !state.waiting) ask(false);
        showBusy();
      };
      document.addEventListener("click", follow);
      document.addEventListener("visibilitychange", poll);
      addEventListener("popstate", () => ask());
      setInterval(poll, POLL_MS);
      // Dash only listens once its first render is over.
      setTimeout(ask);
    }, []);

    React.useEffect(() => {
      if (answer?.serial !== state.serial) return;
      Object.assign(state, { waiting: false, stamp: answer.stamp ?? "" });
      document.title = answer.title;
      if (answer.pinned) history.replaceState(null, "", changed(answer.pinned));
      if (state.queued) rocmon.choose(state.queued, true);
      else if (answer.approximate) ask(false);
      requestAnimationFrame(showBusy);
    }, [answer]);

    const text = "The service is not answering, so this page may be out of date. Check that rocmon serve is running.";
    return offline ? React.createElement("p", { className: "notice bad offline", role: "alert" }, text) : null;
  };
}
