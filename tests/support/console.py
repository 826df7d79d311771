"""The console as a browser without JavaScript uses it, in process; and a server for Chromium."""

import csv
import io
import threading
from contextlib import contextmanager
from urllib.parse import urljoin

from lxml import html
from werkzeug.datastructures import MultiDict
from werkzeug.serving import make_server

from tests.support.clients import KEY


def words(element):
    return " ".join(" ".join(element.itertext()).split())


class Page:
    def __init__(self, console, response):
        self._console = console
        self.response = response
        self.status = response.status_code
        self.url = response.request.full_path.removesuffix("?")
        self.tree = html.fromstring(response.text)

    @property
    def text(self):
        return words(self.tree.find(".//main"))

    @property
    def alert(self):
        return " ".join(map(words, self.tree.xpath("//*[@role='alert']")))

    @property
    def notices(self):
        return " ".join(map(words, self.tree.xpath("//*[@role='status']")))

    def rows(self, table=0):
        """Each row's text, by column heading."""
        tables = self.tree.xpath("//table")
        if not tables:
            return []
        headings = [words(cell) for cell in tables[table].xpath("thead/tr/*")]
        rows = tables[table].xpath("tbody/tr")
        return [dict(zip(headings, map(words, row), strict=False)) for row in rows]

    def column(self, heading, table=0):
        return [row[heading] for row in self.rows(table)]

    def link(self, label):
        found = [a for a in self.tree.xpath("//a") if words(a) == label]
        assert found, f"no link {label!r} in: {self.text}"
        return urljoin(self.url, found[-1].get("href"))

    def follow(self, label):
        return self._console.get(self.link(label))

    def download(self, label="Download CSV"):
        return csv_rows(self._console.client.get(self.link(label)))

    def typed(self, name):
        """What an input holds. Several of one name are joined with a space."""
        pairs = [pair for form in self.tree.forms for pair in form.form_values()]
        return " ".join(value for key, value in pairs if key == name).strip()

    def send(self, button, /, **fields):
        """Press a button, with its form as it stands but for `fields`. Gives the raw response."""
        found = [b for b in self.tree.iter("button") if button in (words(b), b.get("aria-label"))]
        assert found, f"no button {button!r} in: {self.text}"
        owner = found[0].get("form")
        form = self.tree.get_element_by_id(owner) if owner else found[0].xpath("ancestor::form")[0]
        data = MultiDict(form.form_values())
        if name := found[0].get("name"):
            data[name] = found[0].get("value")
        for name, value in fields.items():
            data.setlist(name, value if isinstance(value, list) else [value])
        url = urljoin(self.url, found[0].get("formaction") or form.get("action") or self.url)
        if form.method == "GET":
            return self._console.client.get(url.partition("?")[0], query_string=data)
        return self._console.client.post(url, data=data, follow_redirects=True)

    def press(self, button, /, **fields):
        return Page(self._console, self.send(button, **fields))


class Console:
    """Signed in to a worker, such as the fixture `api`."""

    def __init__(self, api, key=KEY):
        self.client = api.target.test_client()
        assert self.client.post("/console/sign-in", data={"key": key}).status_code == 303

    def get(self, path):
        """The path may leave out `/console`."""
        path = path if path.startswith("/console") else f"/console{path}"
        return Page(self, self.client.get(path, follow_redirects=True))


def csv_rows(response):
    assert response.mimetype == "text/csv", response.text
    return list(csv.DictReader(io.StringIO(response.data.decode("utf-8-sig"))))


@contextmanager
def serving(api):
    """The worker on a port of its own, in threads of this process. Gives its address."""
    server = make_server("127.0.0.1", 0, api.target, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=[0.02])
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()
        server.server_close()
