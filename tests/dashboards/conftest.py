import csv
import io
import threading

import pytest
from werkzeug.serving import make_server

import rocmon
from tests.support.project import fetch
from tests.support.servers import execute

DESKTOP = {"width": 1400, "height": 900}


class Tab:
    """A browser tab that notes every console error, and every request to another host."""

    def __init__(self, context):
        self.page, self.base, self.faults = context.new_page(), "", []
        self.page.set_default_timeout(30_000)
        self.page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("request", self._note)

    def _note(self, request):
        if not request.url.startswith((self.base, "data:", "blob:")):
            self.faults.append(f"Requested {request.url}")

    def load(self, base, path=""):
        self.page.goto("about:blank")
        self.base = base
        self.page.goto(f"{base}/{path}")
        return self.settle()

    def open(self, base, path=""):
        """Arrive as by Back or Forward where the dashboard is up, since loading Plotly takes a second."""
        if not self.page.url.startswith(base):
            return self.load(base, path)
        script = "url => { history.pushState(null, '', url); dispatchEvent(new Event('popstate')); }"
        self.page.evaluate(script, f"{base}/{path}")
        return self.settle()

    def settle(self):
        self.page.wait_for_function("() => !document.documentElement.hasAttribute('data-busy')")
        return self

    def click(self, name):
        self.page.get_by_role("link", name=name).first.click()
        return self.settle()

    def choose(self, label, option):
        self.page.get_by_label(label, exact=True).select_option(label=option)
        return self.settle()

    def fill(self, name, text):
        self.page.locator(f"input[name={name}]").fill(text)
        self.page.locator(f"input[name={name}]").press("Enter")
        return self.settle()

    @property
    def text(self):
        return self.page.inner_text("main")

    def rows(self, table):
        """The main text of each cell."""
        script = "rows => rows.map(row => [...row.querySelectorAll('.text')].map(cell => cell.textContent))"
        return self.page.eval_on_selector_all(f"#table-{table} tbody tr", script)

    def matrix(self):
        (_, tp, fn), (_, fp, tn) = self.rows("matrix")
        return {name: int(text.replace(",", "")) for name, text in {"tp": tp, "fp": fp, "fn": fn, "tn": tn}.items()}

    def tiles(self):
        script = "tiles => tiles.map(tile => [tile.children[0].textContent, tile.children[1].textContent])"
        return dict(self.page.eval_on_selector_all(".tile", script))

    def traces(self, chart):
        """What Plotly was given to draw, by name."""
        return {trace.get("name"): trace for trace in self.page.eval_on_selector(f"#chart-{chart}", "box => box.data")}

    def drawn(self, chart):
        """The text in a chart."""
        return self.page.locator(f"#chart-{chart} svg text").all_text_contents()

    def point_at(self, chart, x, y):
        """Move the mouse to a place in the chart's own units."""
        script = """(box, [x, y]) => {
            box.scrollIntoView({block: "center"});
            const {xaxis, yaxis} = box._fullLayout, {left, top} = box.getBoundingClientRect();
            return [left + xaxis._offset + xaxis.d2p(x), top + yaxis._offset + yaxis.d2p(y)];
        }"""
        self.page.mouse.move(*self.page.eval_on_selector(f"#chart-{chart}", script, [x, y]))
        return self.page.wait_for_selector(f"#chart-{chart} .hoverlayer :is(.hovertext, .legend)").text_content()

    def download(self, table):
        status, body = fetch(self.page.eval_on_selector(f"#table-{table} [download]", "link => link.href"))
        assert status == 200, body
        return list(csv.DictReader(io.StringIO(body.removeprefix("\ufeff"))))


@pytest.fixture(scope="session")
def context(browser):
    with browser.new_context(viewport=DESKTOP, timezone_id="Asia/Tokyo") as shared:
        yield shared


@pytest.fixture(scope="session")
def serve():
    """Shows the dashboard of a configuration, always at the same address so that the tab can stay loaded."""
    shown = {}
    server = make_server("127.0.0.1", 0, lambda environ, start: shown["app"](environ, start), threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def show(config):
        shown["app"] = rocmon.create_app(config)
        return f"http://127.0.0.1:{server.port}"

    yield show
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="session")
def shared_tab(context, serve):
    tab = Tab(context)
    yield tab
    tab.page.close()


@pytest.fixture
def tab(shared_tab):
    yield shared_tab
    shared_tab.page.set_viewport_size(DESKTOP)
    shared_tab.page.emulate_media(color_scheme="light")
    faults, shared_tab.faults[:] = list(shared_tab.faults), []
    assert faults == []


@pytest.fixture
def read(context):
    """Opens an HTML file, which may ask for nothing else."""
    reader = Tab(context)
    yield lambda path: reader.load(path.parent.as_uri(), path.name)
    reader.page.close()
    assert reader.faults == []


@pytest.fixture
def demo_url(serve, demo):
    return serve(demo)


@pytest.fixture(scope="session")
def sql(demo):
    """Rows of the demo's store, or of its source."""
    return lambda query, database="rocmon": [
        row._asdict() for row in execute(f"sqlite:///{demo.parent}/{database}.db", query)
    ]
