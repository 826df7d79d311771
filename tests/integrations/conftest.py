import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.needs import node_modules


@pytest.fixture
def project(tmp_path):
    """A folder in which the npm packages are installed."""
    (folder := tmp_path / "project").mkdir()
    (folder / "node_modules").symlink_to(node_modules())
    return folder


@pytest.fixture
def publisher(project):
    """The origin of a site that serves that folder. To a browser it is another site than ours."""
    handler = partial(SimpleHTTPRequestHandler, directory=project)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield f"http://localhost:{server.server_port}"
        server.shutdown()
