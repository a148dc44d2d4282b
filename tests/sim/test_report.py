import pytest

from tocsin.sim.report import write_report
from tocsin.sim.run import simulate
from tocsin.sim.scenario import load_scenario

MARKUP = "</script><img src=x onerror=alert(1)> $data"


@pytest.fixture
def report(page, tmp_path):
    def open_report(fires):
        (tmp_path / "n.csv").write_text(
            f"name,x_m,y_m\n{MARKUP},-700,-420\nb,-400,-230\nc,300,500\n"
        )
        text = f"name: '{MARKUP}'\nduration_h: 1.4\nnodes: {{csv: n.csv}}\nfires: {fires}"
        (tmp_path / "s.yaml").write_text(text)
        page.goto(write_report(simulate(load_scenario(tmp_path / "s.yaml")), tmp_path).as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    return open_report


def test_the_slider_tells_the_story_and_names_stay_text(report):
    page = report("[{at_h: 0.8, place: {east_m: -1100, north_m: -650}}]")
    assert "was confirmed" in page.inner_text("h1")
    assert page.locator(".node.confirmed").count() >= 2
    assert page.locator(".chart").count() == 6
    burning = page.get_attribute("image.fire", "href")

    page.fill("#slider", "0")
    assert page.locator(".node.calm").count() == 3
    assert page.inner_text("#belief") == "No hazard reported."
    assert page.get_attribute("image.fire", "href") != burning

    page.click("#events .confirmed")
    assert "Wildfire confirmed" in page.inner_text("#belief")
    page.locator(".node").first.click()
    assert page.inner_text("#node-name") == MARKUP
    assert page.locator("img").count() == 0


def test_a_calm_report_plays_and_fits_a_phone(report):
    page = report("[]")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.inner_text("h1") == "There was no fire, and the network confirmed none."
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.click("#play")
    page.wait_for_function("() => document.getElementById('slider').value == 3")
