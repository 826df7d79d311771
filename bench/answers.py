"""What serving from a snapshot costs: a 1 MB answer of the advisor, and the strategy `best`.

python -m bench.answers
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from bench import generated
from bench.harness import adtarget
from bench.load import Route, compare, serving, show_ratio
from tests.support.clients import Api

VISITORS, ADS = 20_000, 10_000


def main(folder: Path) -> None:
    env = {"ADTARGET_HOME": str(folder / "home")}
    # Long titles, so that 500 suggestions make a megabyte.
    wordy = "".join(
        f"big{n},kind{n % 20},1,{'big' if n < 20 else n},{n} {'x' * 2350}\n" for n in range(999)
    )
    (folder / "big.csv").write_text("adId,adHy,adMoney,comp,title\n" + wordy)
    adtarget(env, "import", "ads", generated.write_ads(folder / "ads.csv", ADS), folder / "big.csv")
    adtarget(env, "replay", generated.write_clicks(folder / "clicks.csv", 200_000, VISITORS, ADS))
    adtarget(env, "build")
    with serving(env, folder / "log") as server:
        url, advice = server.url, "/v1/merchants/big/products"
        size = len(Api(url).call("GET", advice).text)
        print(f"The answer is {size:,} bytes.")
        push = "/v1/push?ip=IP&strategy="
        results = compare(
            {
                "advisor": Route(url, advice, '{"ads":[{'),
                "constant bytes": Route(url, f"/base/bytes/{size}", "x"),
                "best": Route(url, push + "best", '"reason":"best"', visitors=VISITORS),
                "industry": Route(url, push + "industry", '"reason":"industry"', visitors=VISITORS),
                "empty": Route(url, "/base/empty", "ok"),
            }
        )
    show_ratio(results, "advisor", "constant bytes")
    extra = 1 / results["best"].rate - 1 / results["industry"].rate
    # Both cores are busy, so a request takes twice as much processor time as wall time.
    print(f"best adds {2000 * extra:.2f} ms, or {extra * results['empty'].rate:.1f} empty requests")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
