"""The commands and the program of docs/typescript.md."""

import json
import re
import shutil
import subprocess

from tests.support.clients import KEY
from tests.support.console import serving
from tests.support.manual import examples
from tests.support.needs import ROOT, node_modules
from tests.support.processes import clean_environment

PAGE = "typescript.md"
MISTAKES = """
export async function mistakes() {
  // @ts-expect-error: an ad needs its industry
  await api.PUT("/v1/ads/{adId}", { params: { path: { adId: "a" } }, body: { comp: "Velo" } });
  // @ts-expect-error: an event in a batch is typed too
  await api.POST("/v1/events", { body: { events: [{ adId: 7 }] } });
  // @ts-expect-error: there is no such figure
  report.rows[0].clikcs;
}
"""


def test_a_generated_client_compiles_and_runs_a_campaign_to_its_report(api, tmp_path):
    install, commands = examples(PAGE, "sh")
    [program], [printed] = examples(PAGE, "ts"), examples(PAGE, "text")
    (tmp_path / "node_modules").symlink_to(node_modules())
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "campaign.ts").write_text(program + MISTAKES)
    shutil.copy(ROOT / "schema/openapi.json", tmp_path)
    offline = {"npm_config_offline": "true", "npm_config_update_notifier": "false"}

    with serving(api) as url:
        done = subprocess.run(
            ["sh", "-ec", commands],
            cwd=tmp_path,
            env=clean_environment(ADTARGET_URL=url, ADTARGET_API_KEY=KEY, **offline),
            capture_output=True,
            text=True,
            timeout=300,
        )

    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith(printed)
    assert api.delivered()["helmet"]["billedClicks"] == 1
    assert not re.search(r"\b(as|any)\b|@ts-|\w!", re.sub("// .*", "", program))
    installed = json.loads((ROOT / "tests/integrations/package.json").read_text())
    assert set(install.split()) - {"npm", "install", "--save-dev"} <= set(
        installed["devDependencies"]
    )
