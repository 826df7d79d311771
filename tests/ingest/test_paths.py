from tests.support.site import Site


def test_a_home_folder_is_a_path_and_not_a_pattern(tmp_path):
    site = Site(tmp_path / "copy [1]")
    site.cli("replay", "-", input="ip,adId,time,gender\n1.1.1.1,a,1372008540,f\n")

    report = site.cli.json("report", "audience", "--by", "gender")

    assert report["rows"] == [{"gender": "f", "visitors": 1, "clicks": 1}]
    site.close()
