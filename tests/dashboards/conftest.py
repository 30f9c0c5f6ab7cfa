import csv
import io
import threading
from contextlib import contextmanager

import pytest
from werkzeug.serving import make_server

import rocmon
from tests.support.project import fetch
from tests.support.servers import execute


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

    def open(self, base, path=""):
        self.page.goto("about:blank")
        self.base = base
        self.page.goto(f"{base}/{path}")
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

    def point_at(self, chart, x, y):
        """Move the mouse to a place in the chart's own units."""
        script = """(box, [x, y]) => {
            box.scrollIntoView({block: "center"});
            const {xaxis, yaxis} = box._fullLayout, {left, top} = box.getBoundingClientRect();
            return [left + xaxis._offset + xaxis.d2p(x), top + yaxis._offset + yaxis.d2p(y)];
        }"""
        self.page.mouse.move(*self.page.eval_on_selector(f"#chart-{chart}", script, [x, y]))
        return self.page.wait_for_selector(f"#chart-{chart} .hovertext").text_content()

    def download(self, table):
        status, body = fetch(self.page.eval_on_selector(f"#table-{table} [download]", "link => link.href"))
        assert status == 200, body
        return list(csv.DictReader(io.StringIO(body.removeprefix("\ufeff"))))


@contextmanager
def served(application):
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session")
def context(browser):
    with browser.new_context(viewport={"width": 1400, "height": 900}, timezone_id="Asia/Tokyo") as shared:
        yield shared


@pytest.fixture
def tab(context):
    opened = Tab(context)
    yield opened
    opened.page.close()
    assert opened.faults == []


@pytest.fixture(scope="session")
def demo_url(demo):
    with served(rocmon.create_app(demo)) as url:
        yield url


@pytest.fixture(scope="session")
def sql(demo):
    """Rows of the demo's store, or of its source."""
    return lambda query, database="rocmon": [
        row._asdict() for row in execute(f"sqlite:///{demo.parent}/{database}.db", query)
    ]
