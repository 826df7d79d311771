"""The same-industry example through the real HBase shell, in both directions."""

import re

from tests.support.needs import ROOT
from tests.support.site import Site

TYPED = """
create_namespace 'typed'
create 'typed:USER', 'userProperty', 'actionProperty'
create 'typed:ADVERT', 'adProperty'
put 'typed:ADVERT', 'ad00120311', 'adProperty:adHy', 'Furniture'
put 'typed:ADVERT', 'ad00120311', 'adProperty:adMoney', '11.11'
put 'typed:ADVERT', 'ad00120311', 'adProperty:comp', 'Taobao'
put 'typed:ADVERT', 'bed', 'adProperty: adHy', ' furniture '
put 'typed:ADVERT', 'bed', 'adProperty:adMoney ', '2'
put 'typed:ADVERT', 'bed', 'adProperty:comp', '宜家'
put 'typed:ADVERT', 'sedan', 'adProperty:adHy', 'Cars'
put 'typed:ADVERT', 'sedan', 'adProperty:adMoney', '30'
put 'typed:ADVERT', 'sedan', 'adProperty:comp', 'Taobao'
put 'typed:USER', '11.11.11.1', 'userProperty:ipArea', 'Shanghai'
put 'typed:USER', '11.11.11.1', 'userProperty:ipCountry', 'China'
put 'typed:USER', '11.11.11.1', 'userProperty:userId', '100001213'
put 'typed:USER', '11.11.11.1', 'actionProperty:link', '/ifeng.com/'
put 'typed:USER', '11.11.11.1', 'actionProperty:adId', 'ad00120311'
put 'typed:USER', '11.11.11.1', 'actionProperty:time', '20130623172900'
"""


def test_tables_and_rows_typed_in_the_shell_are_served(tmp_path, hbase):
    hbase.run("shell", script=TYPED)
    site = Site(tmp_path, f"{hbase.url}/typed")

    assert "USER: exists\nADVERT: exists\nEVENT: created" in site.cli("init").stdout
    push = site.api.push(ip="11.11.11.1")

    assert push.ids == ["ad00120311", "bed"]
    assert push["ads"][1]["comp"] == "宜家"
    assert push["lastClick"]["time"] == "2013-06-23T17:29:00Z"
    site.close()


def test_the_script_splits_the_tables_and_the_shell_reads_what_the_api_wrote(tmp_path, hbase):
    hbase.run("shell", ROOT / "schema/tables.hbase", ADTARGET_NAMESPACE="split")
    site = Site(tmp_path, f"{hbase.url}/split")
    assert "created" not in site.cli("init").stdout
    site.api.ad("ad00120311", "Furniture", "11.11", "Taobao")
    site.api.click(
        ip="11.11.11.1",
        ipArea="Shanghai",
        ipCountry="China",
        userId="100001213",
        adId="ad00120311",
        link="/ifeng.com/",
        time="20130623172900",
    )

    script = (ROOT / "schema/tables.hbase").read_text().removesuffix("exit\n")
    reads = "get 'split:USER', '11.11.11.1'\nget 'split:ADVERT', 'ad00120311'\n"
    shown = hbase.run(
        "shell", script=f"{script}{reads}get_splits 'split:EVENT'\n", ADTARGET_NAMESPACE="split"
    )

    cells = dict(re.findall(r"^ \w+:(\w+) +timestamp=\S+ value=(.*?) *$", shown, re.MULTILINE))
    del cells["recent"]
    assert cells == {
        "ipArea": "Shanghai",
        "ipCountry": "China",
        "userId": "100001213",
        "link": "/ifeng.com/",
        "adId": "ad00120311",
        "time": "20130623172900",
        "adHy": "Furniture",
        "adMoney": "11.11",
        "comp": "Taobao",
    }
    assert "Total number of splits = 17" in shown
    site.close()
