"""A flag that can have no effect says so."""

import pytest

from tests.support.files import parquet

CLICKS = "ip,adId,time,slot\n1.1.1.1,a,1372008540,top\n"
FRIENDS = "userId,friendId\nann,bob\n"
LOG = '1.1.1.1 - - [23/Jun/2013:17:29:00 +0000] "GET /c?adId=a HTTP/1.1" 302 0\n'
W3C = "#Fields: date time c-ip cs-uri\n2013-06-23 17:29:00 1.1.1.1 /c?adId=a\n"

UNUSED = [
    ("import friends --timezone=Asia/Tokyo", FRIENDS, "--timezone"),
    ("import friends --time-format=%d/%m/%Y", FRIENDS, "--time-format"),
    ("import friends --decimal=,", FRIENDS, "--decimal"),
    ("import friends --sheet=Links", FRIENDS, "--sheet"),
    ("import friends --encoding=gbk", parquet({"userId": [1], "friendId": [2]}), "--encoding"),
    ("replay --connections=2", CLICKS, "--connections"),
    ("replay --dry-run --url=http://127.0.0.1:1", CLICKS, "--url"),
    ("replay --map=placement=slot --set=placement=x", CLICKS, "--map placement"),
    ("replay --set=placement=x --set=placement=y", CLICKS, "--set placement=x"),
    ("replay --set=adId=b --ad-pattern=x", CLICKS, "--ad-pattern"),
    ("replay --map=userId=uid", LOG, "--map userId=uid"),
    ("replay --map=adId=item --ad-pattern=c", LOG, "--map adId"),
    ("replay --timezone=Asia/Tokyo", W3C, "--timezone"),
]


@pytest.mark.parametrize(("command", "content", "flag"), UNUSED, ids=[one[0] for one in UNUSED])
def test_a_flag_with_no_effect_gets_a_warning(cli, command, content, flag):
    account = cli.json(*command.split(), "-", input=content)

    assert account["stored"] == 1
    assert any(one.startswith(flag) and "no effect" in one for one in account["warnings"])
