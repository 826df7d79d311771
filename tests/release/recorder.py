"""Makes calls as a user does, under a stopped clock, and keeps each answer by name."""

import csv
import html
import io
import json
import os
import re
import shlex
import time
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

import time_machine
from click.testing import CliRunner

from adtarget.cli import main
from adtarget.web.app import create_app

BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
SETTINGS = {
    "ADTARGET_API_KEY": "admin-key-from-the-settings",
    "ADTARGET_TIMEZONE": "Asia/Shanghai",
    "ADTARGET_CURRENCY": "CNY",
    "ADTARGET_PUBLIC_URL": "http://ads.example",
    "ADTARGET_EXPLORATION": "0",
    "ADTARGET_SHARED_USERS": "3",
    "ADTARGET_BEST_SELLERS": "2",
    # The release pushed what a visitor had just bought. 0 must bring its answers back.
    "ADTARGET_BOUGHT_DAYS": "0",
    # The release took any sender's `user.id` for one of the site's own, which was wrong.
    "ADTARGET_OPENRTB_FROM_SITE": "true",
}
_HEADERS = ("Location", "Cache-Control", "X-No-Bid", "WWW-Authenticate")
# The end of a new tracking link is random. That it works is shown by opening it.
_LINK = re.compile(r"(http://ads\.example)(/[ci]/)([\w.-]+)")
_WORD_WITH_A_DIGIT = re.compile(r"[\w.,:-]*\d\w*")


@contextmanager
def recording(home, store, moment):
    """Files that the calls name are in the folder above `home`."""
    env = SETTINGS | {"ADTARGET_HOME": str(home), "ADTARGET_STORE": store}
    with (
        patch.dict(os.environ, env),
        chdir(home.parent),
        time_machine.travel(moment, tick=False) as clock,
    ):
        yield Recorder(home, clock)


class Recorder:
    """Each call moves the clock on by a second. A call with no name is not kept."""

    def __init__(self, home, clock):
        self.home, self.clock = home, clock
        self.answers = {}
        self.client = None

    @contextmanager
    def serving(self, **env):
        """Starts a server afresh, so that no call has to wait for it to notice a change."""
        with patch.dict(os.environ, env):
            app = create_app()
        self.client = app.test_client()
        try:
            yield
        finally:
            app.extensions["adtarget"].close()

    def wait_for_spool(self):
        deadline = time.monotonic() + 30
        while any(self.home.glob("spool/*.json*")):
            assert time.monotonic() < deadline, "the spooled click was never stored"
            time.sleep(0.02)

    def api(self, name, call, body=None, key=SETTINGS["ADTARGET_API_KEY"], read=None, **options):
        """`call` is a method and a path. `read` picks what to keep of the answer's text."""
        method, path = call.split(" ", 1)
        headers = {"User-Agent": BROWSER} | options.pop("headers", {})
        if key:
            headers["Authorization"] = f"Bearer {key}"
        if body is not None:
            options["json"] = body
        reply = self._send(path, method=method, headers=headers, **options)
        answer = {"status": reply.status_code}
        answer |= {header: reply.headers[header] for header in _HEADERS if header in reply.headers}
        text = _LINK.sub(r"\1\2TOKEN", reply.data.decode(errors="replace"))
        if text and reply.status_code not in (301, 302, 303):
            answer["type"] = reply.mimetype
        if reply.status_code >= 400 and reply.is_json and text:
            answer |= _without_wording(json.loads(text))
        elif read:
            answer["body"] = read(text)
        elif reply.is_json and text:
            answer["body"] = _without_wording(json.loads(text))
        self._keep(name, call, answer)
        return reply

    def link(self, name, path, method="GET", **headers):
        self.api(name, f"{method} {path}", key=None, headers=headers)
        if name:
            self.answers[name]["call"] = f"{method} {path[:3]}TOKEN"
        # On a busy machine the opening may be spooled, and the next call must see it.
        self.wait_for_spool()

    def page(self, name, path):
        reply = self._send(path)
        self._keep(name, f"GET {path}", _page_answer(reply))

    def form(self, name, page, action, **fields):
        """Post `fields`, with the hidden ones of `page`, among which is its form's token."""
        inputs = _inputs(self.client.get(page).text)
        hidden = {one["name"]: one.get("value", "") for one in inputs if one["type"] == "hidden"}
        reply = self._send(action, method="POST", data=hidden | fields)
        self._keep(name, f"POST {action}", _page_answer(reply))

    def command(self, name, line, read=None, input=None):
        """Standard error is not kept: it is wording, and holds paths."""
        self.clock.shift(1)
        result = CliRunner().invoke(main, shlex.split(line), input)
        # A crash also exits with 1, and must not pass for an error that was reported.
        crashed = isinstance(result.exception, Exception)
        answer = {"exit": repr(result.exception) if crashed else result.exit_code}
        if result.stdout:
            default = json.loads if result.stdout.startswith("{") else figures
            answer["output"] = (read or default)(result.stdout)
        self._keep(name, f"adtarget {line}", answer)
        return answer.get("output")

    def file(self, name, text):
        Path(name).write_text(text, encoding="utf-8")

    def _send(self, path, **options):
        self.clock.shift(1)
        if not path.startswith(("/v1/push", "/v1/openrtb", "/serve")):
            return self.client.open(path, buffered=True, **options)
        # On a busy machine a decision can time out on the store and answer without the visitor.
        # It stores nothing, so it can be asked again.
        for _ in range(20):
            before = self._degraded_pushes()
            reply = self.client.open(path, buffered=True, **options)
            if self._degraded_pushes() == before:
                break
            time.sleep(0.2)
        return reply

    def _degraded_pushes(self):
        return re.findall(
            r"(?m)^adtarget_degraded_pushes_total.*", self.client.get("/metrics").text
        )

    def _keep(self, name, call, answer):
        if name:
            assert name not in self.answers, f"two calls are named {name}"
            self.answers[name] = {"call": call, **answer}
        else:
            assert answer.get("status", 200) < 400 and not answer.get("exit"), (call, answer)


def links_in(reply):
    """The paths of the tracking links in an answer, in order."""
    return [kind + token for _, kind, token in _LINK.findall(reply.text)]


def figures(text):
    """The facts in a page or a printed table: its words that hold a digit."""
    return {"shows": " ".join(dict.fromkeys(_WORD_WITH_A_DIGIT.findall(text)))}


def visible_text(markup):
    return html.unescape(re.sub(r"(?s)<(style|script|svg)\b.*?</\1>|<[^>]*>", " ", markup))


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def rows_by_key(text):
    return {row["key"]: row["cells"] for row in map(json.loads, text.splitlines())}


def without(*names):
    """Reads JSON, less the named keys at any depth."""
    return lambda text: json.loads(
        text, object_hook=lambda found: {k: v for k, v in found.items() if k not in names}
    )


def _inputs(markup):
    """The attributes of each of a page's input fields."""
    return [
        {"type": "text"} | {k: html.unescape(v) for k, v in re.findall(r'(\w+)="([^"]*)"', tag)}
        for tag in re.findall(r"<input[^>]*>", markup)
    ]


def _page_answer(reply):
    answer = {"status": reply.status_code}
    if reply.status_code == 200:
        filled_in = [one.get("value", "") for one in _inputs(reply.text) if one["type"] != "hidden"]
        answer |= figures(" ".join([visible_text(reply.text), *filled_in]))
    elif reply.location:
        answer["goesTo"] = re.split("[?#]", reply.location)[0]
    return answer


def _without_wording(value):
    """An error's text may be improved, so only that there is one is kept."""
    if isinstance(value, list):
        return [_without_wording(item) for item in value]
    if isinstance(value, dict):
        return {k: bool(v) if k == "error" else _without_wording(v) for k, v in value.items()}
    return value
