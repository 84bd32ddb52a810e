"""Every page, in Chromium."""

import csv
import json
import time

import numpy as np
import pytest

from models import simulation

pytestmark = pytest.mark.browser

MARKUP = '<img src=x onerror="document.title=1"><b>{a|b}'
SIMULATED = "Simulated models."


def formulate(admin, feed, **options):
    return admin.post("/v1/optimize", json={"feed": feed, "engine": "sqp", **options}).json()


def drawn_feeds(count):
    return [
        {"id": f"T-{row:03}", "unit": "mol/L", "volume_l": 1000, "composition": composition}
        for row, composition in enumerate(simulation.draw_feeds(count, 1))
    ]


def write_feeds(path, count):
    compositions = simulation.draw_feeds(count, 2)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, compositions[0])
        writer.writeheader()
        writer.writerows(compositions)
    return path


def test_each_page_of_a_new_installation_says_what_is_missing(tab):
    for page, texts in {
        "overview": ("Ready", "no recipe yet", "nothing measured yet", SIMULATED),
        "formulate": ("Choose or paste a feed", SIMULATED),
        "history": ("Nothing has been formulated yet.",),
        "batches": ("No batches yet.",),
        "models": ("demo-law-pct", "No model has been retrained", SIMULATED),
        "constructor": ("There is no such page.",),
    }.items():
        tab.go(page, *texts)
        tab.keep_picture(f"empty-{page}")
    tab.refusals.append("404")
    tab.go("history/f_1", "no formulation has this id")


def test_signing_in_and_out_leaves_no_key_behind(tab):
    stores = "return [sessionStorage.length, localStorage.length, document.cookie]"
    assert tab.driver.execute_script(stores) == [1, 0, ""]
    tab.all("#top button")[0].click()
    tab.refusals.append("401")
    tab.enter("key", "not-the-key")
    tab.press("Sign in")
    tab.see("This key is not valid.")
    tab.keep_picture("sign-in")
    assert tab.driver.execute_script(stores) == [0, 0, ""]


def test_the_overview_follows_the_service_and_survives_its_absence(tab, admin, server):
    tab.see("no recipe yet")
    answers = [formulate(admin, feed) for feed in drawn_feeds(40)]
    tab.see("last 40 live feeds", "40 so far", f"{100 * answers[-1]['waste_loading']:.2f}")
    tab.until(lambda: len(tab.all("canvas")) == 3)
    tab.keep_picture("overview")
    tab.refusals.append("net::ERR_")
    server.stop()
    tab.see("Stale since", "40 so far")
    tab.keep_picture("stale")
    server.start()
    formulate(admin, drawn_feeds(1)[0])
    tab.see("last 41 live feeds", "1 so far")
    tab.until(lambda: "Stale" not in tab.text)


def test_a_reference_feed_gives_the_stored_recipe_and_a_front(tab, admin):
    tab.go("formulate")
    tab.press("Formulate")
    tab.see("Additions")
    (line,) = admin.get("/v1/formulations").json()["formulations"]
    recipe = admin.get(f"/v1/formulations/{line['id']}").json()
    assert recipe["feed_id"] == "AP-107"
    tab.see(*(f"{addition['mass_kg']:,.3f}" for addition in recipe["additions"]))
    for row in tab.all(".interval"):
        allowed, interval = (row.find_element("class name", it).rect for it in ("allowed", "fill"))
        assert allowed["x"] - 1 <= interval["x"]
        assert interval["x"] + interval["width"] <= allowed["x"] + allowed["width"] + 1
    assert len(tab.all(".interval")) == len(recipe["properties"])
    tab.press("Loading against margin")
    tab.see("Margin (sd)")
    tab.keep_picture("formulate")
    tab.press("Explanation, glass and steps →")
    tab.see("What holds the loading", "First recipe", SIMULATED)
    tab.keep_picture("formulation")


def test_a_recipe_shows_its_rules(tab, admin, feed):
    plant = admin.get("/v1/plants/demo-law").json()["definition"]
    plant["rules"] = {"total_alkali": {"weights": {"Na2O": 1, "K2O": 0.66}, "maximum": 0.2}}
    admin.post("/v1/plants", json=plant | {"reference_feeds": []}).raise_for_status()
    recipe = formulate(admin, feed)
    value = f"{recipe['rules']['total_alkali']['value']:.5g}"
    tab.go(f"history/{recipe['id']}", "Rules", "total alkali", "as poured", value, "binds")
    tab.keep_picture("rules")


def test_pasted_cells_give_one_recipe_whichever_way_they_lie(tab, admin, feed):
    cells = {"volume_l": 1000, **feed["composition"]}
    expected = f"{100 * formulate(admin, feed)['waste_loading']:.2f}"
    tab.go("formulate")
    tab.enter("unit", "mol/L")
    for text in (
        "\t".join(cells) + "\n" + "\t".join(map(str, cells.values())),
        "".join(f"{name}\t{value}\n".replace(".", ",") for name, value in cells.items()),
    ):
        tab.enter("text", text)
        tab.press("Formulate")
        tab.see("Additions", expected)
    tab.refusals.append("422")
    tab.enter("min_waste_loading", "90")
    tab.press("Formulate")
    tab.see("No recipe meets every limit", "The highest loading")
    tab.keep_picture("conflict")
    tab.enter("text", "Na\tAl\n5\tmuch")
    tab.press("Formulate")
    tab.see("much")
    tab.keep_picture("refusal")


def test_a_pasted_request_keeps_its_options_and_is_traded_against_cost(tab, admin, feed):
    chemicals = admin.get("/v1/plants/demo-law").json()["definition"]["chemicals"]
    prices = {name: price for price, name in enumerate(chemicals, 1)}
    tab.go("formulate")
    tab.enter("text", json.dumps({"feed": feed, "price_per_kg": prices, "engine": "sqp"}))
    tab.press("Formulate")
    tab.press("Loading against cost")
    tab.until(lambda: tab.all("canvas"))
    tab.keep_picture("cost")
    (line,) = admin.get("/v1/formulations").json()["formulations"]
    assert admin.get(f"/v1/formulations/{line['id']}").json()["request"]["price_per_kg"] == prices


def test_a_feed_id_that_looks_like_html_stays_text(tab, admin, feed):
    from selenium.webdriver import ActionChains

    stored = formulate(admin, feed | {"id": MARKUP})
    tab.see("last 1 live feed")
    plot = tab.all(".chart > div")[0]
    across, down = tab.driver.execute_script(
        "const chart = echarts.getInstanceByDom(arguments[0]);"
        "return chart.convertToPixel('grid', chart.getOption().series[0].data[0].slice(0, 2))",
        plot,
    )
    offset = (across - plot.rect["width"] / 2, down - plot.rect["height"] / 2)
    ActionChains(tab.driver).move_to_element_with_offset(plot, *offset).perform()
    tab.see(MARKUP)
    assert not tab.all("main img, main b")
    for route, text in (("history", "Purpose"), (f"history/{stored['id']}", "What holds")):
        tab.go(route, MARKUP, text)
        assert not tab.all("main img, main b")


def test_the_history_is_paged_and_searched(tab, admin):
    for row, feed in enumerate(drawn_feeds(30)):
        formulate(admin, feed, min_waste_loading=0.9 if row == 27 else 0.05)
    tab.go("history", "T-029", "simulated")
    tab.keep_picture("history")
    tab.press("Older →")
    tab.see("T-000")
    tab.enter("text", "t-01")
    tab.enter("to", time.strftime("%Y-%m-%d"))
    tab.press("Search")
    tab.until(lambda: len(tab.all("tbody tr")) == 10)
    tab.enter("status", "infeasible")
    tab.press("Search")
    tab.see("Nothing matches this search.")


def test_a_batch_is_uploaded_summed_up_downloaded_and_cancelled(tab, admin, tmp_path):
    def upload(name, count):
        tab.go("batches", "Upload")
        tab.enter("file", write_feeds(tmp_path / name, count))
        tab.enter("unit", "mol/L")
        tab.press("Upload")
        tab.see("Feeds done")

    upload("<b>few.csv", 300)
    tab.see("<b>few.csv", "Download CSV\n", SIMULATED)
    tab.keep_picture("batch")
    saving = {"behavior": "allow", "downloadPath": str(tmp_path)}
    tab.driver.execute_cdp_cmd("Browser.setDownloadBehavior", saving)
    tab.press("Download CSV")
    (batch,) = admin.get("/v1/batches").json()["batches"]
    saved = tmp_path / f"{batch['id']}.csv"
    tab.until(lambda: saved.exists() and saved.stat().st_size)
    assert saved.read_bytes() == admin.get(f"/v1/batches/{batch['id']}/results?format=csv").content
    upload("many.csv", 30_000)
    tab.keep_picture("batch-running")
    tab.press("Cancel the batch")
    tab.see("cancelled")
    tab.go("batches", "few.csv", "many.csv")
    tab.keep_picture("batches")


def test_drift_is_shown_and_its_challenger_compared(tab, admin):
    plant = admin.get("/v1/plants/demo-law").json()["definition"]
    plant["learning"] = {"retrain_every": None, "retrain_in_alarm_every": None}
    admin.post("/v1/plants", json=plant).raise_for_status()
    rng = np.random.default_rng(5)
    glasses = simulation.draw_glasses(80, rng)
    values = np.exp(simulation.measure("viscosity", glasses, rng) + 0.3)
    measurements = [
        {"glass": dict(zip(simulation.COMPONENTS, glass, strict=True)), "values": {"viscosity": it}}
        for glass, it in zip(glasses.tolist(), values.tolist(), strict=True)
    ]
    admin.post("/v1/measurements", json={"measurements": measurements}).raise_for_status()
    tab.see("measured high", "Drift alarm on viscosity", "times as wide as trained")
    tab.keep_picture("drift")
    asked = {"property": "viscosity", "settings": {"surrogate": {"family": "pqm"}}}
    place = admin.post("/v1/retrainings", json=asked).raise_for_status().headers["location"]
    result = tab.until(lambda: admin.get(place).json()["result"])
    tab.go("models", "Challengers", "objection")
    tab.keep_picture("models")
    tab.press(f"{result['model']} v{result['version']}")
    tab.see("Challenger against champion", "against champion v")
    tab.until(lambda: len(tab.all("canvas")) == 2)
    tab.keep_picture("challenger")


def test_a_model_is_promoted_over_objections_and_rolled_back(tab, admin):
    name = "demo-law-viscosity"
    ranges = admin.get(f"/v1/models/{name}/versions/1").json()["valid_range"]
    published = {
        "model": name,
        "unit": "Pa.s",
        "scale": "log",
        "source": "Invented",
        "coefficients": {"linear": dict.fromkeys(ranges, 5.0), "standard_error": 0.1},
        "valid_range": ranges,
    }
    admin.post("/v1/published-models", json=published).raise_for_status()
    tab.go(f"models/{name}/2", "against champion v1")
    tab.refusals.append("409")
    tab.enter("reason", MARKUP)
    tab.press("Promote v2")
    tab.see("The gate objects.", "reference feeds")
    tab.keep_picture("objections")
    tab.press("Promote over these objections")
    tab.see("promoted v2", MARKUP, "Overrode:")
    tab.enter("reason", "It loses every recipe")
    tab.press("Roll back")
    tab.see("rolled back to v1")
    tab.keep_picture("model")
    assert admin.get("/v1/plants").json()[0]["models"][name] == 1


def test_a_role_is_offered_only_what_it_may_do(tab, admin):
    def sign_in(role, text):
        key = {"name": role, "role": role, "allow_simulated": role == "control_system"}
        tab.sign_in(admin.post("/v1/keys", json=key).raise_for_status().json()["secret"])
        tab.see(text)
        return [link.text for link in tab.all("nav a")]

    assert "Formulate" not in sign_in("read_only", "Limits that bind")
    for route, text in (("batches", "No batches"), ("models/demo-law-pct", "Promotions")):
        tab.go(route, text)
        assert not tab.all("main button")
    assert sign_in("control_system", "Reference feed") == ["Formulate", "API"]
    tab.press("Formulate")
    tab.see("Additions")
    assert "Trade-offs" not in tab.text
    sign_in("scientist", "Limits that bind")
    tab.go("formulate")
    tab.press("Formulate")
    tab.press("Loading against margin")
    tab.see("Margin (sd)")
