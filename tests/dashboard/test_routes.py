"""What the pages are served and fed by."""

from collections import Counter

import pytest

CELLS = "id\tNa\tAl\tK\tSO4\tCl\tnote\n007\t5,4\t0,34\t0,1\t0,05\t<0,07\tfine\n"


def test_files_need_no_key_and_are_guarded_compressed_and_cacheable(client):
    page = client.get("/", headers={"Authorization": ""})
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert "set-cookie" not in page.headers
    assert client.get("/", headers={"If-None-Match": page.headers["etag"]}).status_code == 304
    library = client.get("/dashboard/vendor/echarts-6.1.0/echarts.common.min.js")
    assert library.headers["content-encoding"] == "gzip"
    assert "immutable" in library.headers["cache-control"]
    assert client.get("/dashboard/main.js").headers["cache-control"] == "no-cache"


@pytest.mark.parametrize("name", ["nothing.js", "pages", "%2e%2e/__init__.py", "a%00b"])
def test_only_the_dashboards_files_are_served(client, name):
    assert client.get(f"/dashboard/{name}").status_code == 404


def test_the_overview_adds_up_the_latest_live_answers(own_client, service, feed):
    from vitrify.formulation.request import OptimizeRequest
    from vitrify.usecases.optimize import optimize

    requests = [{"feed": feed, "engine": "sqp", "min_waste_loading": it} for it in (0.1, 0.9, 0.1)]
    answers = [own_client.post("/v1/optimize", json=request).json() for request in requests]
    optimize(service, OptimizeRequest(**requests[0]), "planning")
    overview = own_client.get("/v1/overview?last=2").json()
    recent, traffic = overview["recent"], overview["traffic"]
    assert [(point["id"], point["waste_loading"]) for point in recent["points"]] == [
        (answer["id"], answer.get("waste_loading")) for answer in answers[1:]
    ]
    assert recent["statuses"] == {"optimal": 1, "infeasible": 1}
    assert recent["binding"] == Counter(answers[2]["binding"])
    assert recent["conflicts"] == Counter(answers[1]["conflict"])
    assert recent["simulated"] is True
    assert (traffic["requests"], traffic["failures"]) == (3, 0)
    assert traffic["answered_within_s"][-1][1] == 3
    assert overview["not_ready"] is None
    assert own_client.get("/v1/overview?plant=other").json()["field"] == "plant"


def test_pasted_cells_become_a_feed_that_can_be_formulated(client):
    read = client.post("/v1/feeds/read", json={"text": CELLS, "unit": "mol/L"}).json()
    (feed,) = read["feeds"]
    assert feed["id"] == "007"
    assert feed["composition"] == {"Na": 5.4, "Al": 0.34, "K": 0.1, "SO4": 0.05, "Cl": 0.07}
    assert read["ignored_columns"] == ["note"]
    recipe = client.post("/v1/optimize", json={"feed": feed, "engine": "sqp"}).json()
    assert recipe["below_detection"] == ["Cl"]


@pytest.mark.parametrize(
    ("text", "unit", "cause"),
    [
        (CELLS, None, "unit"),
        (CELLS.replace("5,4", "much"), "mol/L", "much"),
        (CELLS + CELLS.partition("\n")[2] * 100, "mol/L", "batch"),
        ('{"unit": "mol/L", "composition": {"Na": 5, "Na": 6}}', None, "Na"),
        ("", None, ""),
        ("PK\x03\x04\x00", None, ""),
    ],
    ids=["no unit", "no number", "too many", "given twice", "empty", "binary"],
)
def test_a_bad_paste_is_refused_with_its_cause(client, text, unit, cause):
    reply = client.post("/v1/feeds/read", json={"text": text, "unit": unit})
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]
