"""Writes the files of `schema/`, for `make schema`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from adtarget.app import App
from adtarget.domain.settings import Settings
from adtarget.storage.tables.layout import shell_script
from adtarget.web.app import create_app


def schema_files() -> dict[str, str]:
    with TemporaryDirectory() as home:
        app = App(Settings(home=Path(home)))
        document = create_app(app).test_client().get("/openapi.json").json
        app.close()
    layout = orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE
    return {
        "openapi.json": orjson.dumps(document, option=layout).decode(),
        "tables.hbase": shell_script(),
    }


if __name__ == "__main__":
    for name, text in schema_files().items():
        (Path(sys.argv[1]) / name).write_text(text)
