"""The report as a reader gets it: saved, on a phone, on paper, and with hostile names."""

import re

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

TEXTS_CUT_OFF = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const inner = text.getBoundingClientRect(), outer = text.closest("svg").getBoundingClientRect();
    return inner.left < outer.left - 2 || inner.right > outer.right + 2
        || inner.top < outer.top - 2 || inner.bottom > outer.bottom + 2;
}).map(text => text.textContent)"""
SPECTRUM = [f"{900 + 4 * step} nm" for step in range(101)]


@pytest.fixture
def report_url(service):
    def report_url(feature_names=SPECTRUM, target="fat", **options):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(60, len(feature_names))).cumsum(axis=1)
        X[17] += rng.normal(scale=9, size=len(feature_names))
        y = X.mean(axis=1) + rng.normal(size=60)
        body = {"X": X.tolist(), "targets": {target: y.tolist()}, "feature_names": feature_names}
        fitted = httpx.post(f"{service}/fit", json=body | options, trust_env=False, timeout=60)
        return f"{service}/models/{fitted.raise_for_status().json()['model_id']}/report"

    return report_url


def test_a_saved_report_opens_offline(page, report_url, tmp_path):
    saved = tmp_path / "report.html"
    saved.write_bytes(page.goto(report_url()).body())
    page.context.set_offline(True)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(saved.as_uri())

    assert requests == [saved.as_uri()]
    expect(page.get_by_role("img")).to_have_count(8)
    expect(page.get_by_role("img", name="T² against Q").get_by_text("row 17")).to_be_visible()
    assert page.evaluate(TEXTS_CUT_OFF) == []


def test_hostile_names_show_as_text(page, report_url):
    attack = "<img src=x onerror=alert(1)>"
    names = ["</svg><script>", "$a^2$", "近赤外", "long" * 200, "</style>", '"><a>']
    page.goto(report_url(names, attack, labels={attack: attack}))

    assert page.title() == f"Calibration of {attack}"
    expect(page.get_by_role("heading", level=1)).to_have_text(attack)
    expect(page.locator("script, img, a")).to_have_count(0)
    for name in names[:3]:
        expect(page.get_by_role("img", name="Coefficients").get_by_text(name)).to_be_visible()
    assert page.evaluate(TEXTS_CUT_OFF) == []


def test_a_phone_needs_no_sideways_scrolling(page, report_url):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(report_url(target="W" * 100))

    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.get_by_role("img", name="Residuals").bounding_box()["width"] > 300


def test_it_prints_on_two_sheets(page, report_url):
    page.goto(report_url())
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 2
