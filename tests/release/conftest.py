import pytest


@pytest.fixture(params=["embedded", "on_hbase"])
def store(request):
    """The value of ADTARGET_STORE for an empty store of each kind."""
    if request.param == "embedded":
        return ""
    request.getfixturevalue("on_hbase")
    return request.getfixturevalue("hbase").url
