"""A build that fails under `--schedule`."""

import re
import time

from adtarget.offline.batch.engine import Engine


def test_a_failure_in_duckdb_is_logged_shown_in_metrics_and_tried_again(
    api, cli, monkeypatch, caplog
):
    seen = []
    run = Engine.run

    def note_metrics_and_fail_once(engine, query, *more, **parameters):
        if query == "events":
            metrics = api.call("GET", "/metrics").text
            seen.append(dict(re.findall(r"^adtarget_build_(\w+) (.+)", metrics, re.MULTILINE)))
            if len(seen) == 1:
                engine.rows("SELECT error('out of room')")
            if len(seen) == 3:
                raise KeyboardInterrupt
        run(engine, query, *more, **parameters)

    monkeypatch.setattr(Engine, "run", note_metrics_and_fail_once)
    started = time.time()

    cli("build", "--schedule", "* * * * * *", status=1)

    assert re.search("The build failed.*out of room", caplog.text)
    assert [float(gauges["failed"]) for gauges in seen] == [0, 1, 0]
    succeeded = [float(gauges["success_timestamp_seconds"]) for gauges in seen]
    assert succeeded[:2] == [0, 0]
    assert started < succeeded[2] < time.time()
