"""Dailymotion's VAST client, in Chromium, on the ad that the manual's commands make."""

from tests.support import commands
from tests.support.console import serving
from tests.support.manual import examples
from tests.support.processes import eventually

PLAYER = """
import { VASTClient, VASTTracker } from "@dailymotion/vast-client";

window.play = async (url) => {
  const client = new VASTClient();
  const { ads, version } = await client.get(url, { withCredentials: true });
  if (!ads.length) return { version };
  const [creative] = ads[0].creatives, [file] = creative.mediaFiles;
  const tracker = new VASTTracker(client, ads[0], creative);
  let landingPage;
  tracker.on("clickthrough", (address) => (landingPage = address));
  tracker.trackImpression();
  for (let second = 1; second <= creative.duration; second++) tracker.setProgress(second);
  tracker.complete();
  tracker.click();
  return { version, landingPage, seconds: creative.duration, file: [file.fileURL, file.mimeType] };
};
"""


def test_it_reads_an_ad_and_an_empty_answer_and_fires_the_trackers(site, page, project, publisher):
    api = site.worker(ADTARGET_TAG_SITES=publisher, ADTARGET_FASTEST_CLICK_SECONDS="0")
    (project / "player.js").write_text(PLAYER)
    (project / "index.html").write_text('<script src="bundle.js"></script>')
    commands.run("npx esbuild player.js --bundle --outfile=bundle.js", site, folder=project)

    def delivered():
        row = api.delivered().get("film", {})
        return [row.get("impressions"), row.get("clicks"), *row.get("played", {}).values()]

    with serving(api) as url:
        assert "<MediaFile " in commands.run(examples("video.md", "sh")[0], site, url)
        page.goto(publisher)

        played = page.evaluate("play", f"{url}/vast?placement=preroll")
        empty = page.evaluate("play", f"{url}/vast?placement=other")

        eventually(lambda: page.wait_for_timeout(50) or delivered() == [1] * 7)
    assert played == {
        "version": "4.2",
        "landingPage": "https://velo.example/",
        "seconds": 15,
        "file": ["https://cdn.example/film.mp4", "video/mp4"],
    }
    assert empty == {"version": "4.2"}
    assert api.delivered()["film"]["spend"] == "0.012"
