"""Starts a worker as a WSGI server does, and prints the slow loading that its first pushes do.

It runs in a process of its own, since the tests' process has imported everything already.
"""

import json
import os
import sys

from adtarget.web.app import create_app

LIBRARIES = ("lightgbm", "pycountry", "crawlerdetect", "babel", "ua_parser")
loaded = set()


def note_loading(frame, event, called):
    module, function = frame.f_globals.get("__name__", ""), frame.f_code.co_name
    if event == "c_call" and called.__name__ == "add_document":
        loaded.add("the text index")
    elif module.startswith(LIBRARIES) and function in ("<module>", "model_from_string", "_load"):
        loaded.add(module.partition(".")[0])


def first_ad(query):
    sys.setprofile(note_loading)
    answer = client.get(f"/v1/push?userId=first&ipCountry=FR&{query}").json
    sys.setprofile(None)
    return answer["ads"][0]["adId"]


os.environ["ADTARGET_EXPLORATION"] = "0"
flask = create_app()
client = flask.test_client()
client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {os.environ['ADTARGET_API_KEY']}"
assert client.get("/readyz").status_code == 200

answers = [first_ad("strategy=text&q=sofa")]
sys.setprofile(note_loading)
client.post("/v1/clicks", json={"userId": "first", "adId": "ad010", "userAgent": "Firefox/128"})
answers.append(first_ad("strategy=best"))
client.patch("/v1/ads/ad001", json={"title": "Brass lamp"})
answers.append(first_ad("strategy=text&q=lamp"))
client.put("/v1/campaigns/desks", json={"comp": "Velo", "price": "1", "devices": ["desktop"]})
client.put("/v1/ads/desk", json={"adHy": "Desks", "campaignId": "desks"})
assert first_ad("adHy=Desks&userAgent=Mozilla/5.0 (Windows NT 10.0)") == "desk"
flask.extensions["adtarget"].close()
print(json.dumps({"answers": answers, "loaded": sorted(loaded)}))
