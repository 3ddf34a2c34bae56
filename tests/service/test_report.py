"""The report over HTTP, read as markup. tests/browser looks at it in Chromium."""

import html
import re
import subprocess
import sys
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

FOR_EVERY_MODEL = {"Predicted against measured", "Residuals", "Scree", "Scores"}
BY_FEATURE = {"Coefficients", "Loadings"}
HOSTILE_NAMES = ["<b>&amp;</b>", r"$\frac{$", "$x^2$", "吸光度", "]]>-->", "{{ 7 * 7 }}", "_x"]


def table(n_rows=40, n_features=8, n_targets=1):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    Y = X[:, :1] * np.arange(1, n_targets + 1) + rng.normal(scale=0.3, size=(n_rows, n_targets))
    return X, Y


def body(X, Y, target_names=None, **options):
    names = target_names or [f"y{target}" for target in range(Y.shape[1])]
    return {"X": X.tolist(), "targets": dict(zip(names, Y.T.tolist(), strict=True)), **options}


def report_url(client, request):
    response = client.post("/fit", json=request)
    assert response.status_code == 201, response.text
    return f"/models/{response.json()['model_id']}/report"


@pytest.fixture
def report(shared_client):
    def report(*data, **options):
        response = shared_client.get(report_url(shared_client, body(*data, **options)))
        assert response.raise_for_status().headers["content-type"] == "text/html; charset=utf-8"
        return response.text

    return report


def charts(page):
    """The texts in each chart, by its title. Parsing proves that the SVG is well formed."""
    found = re.findall(r"<h3>(.*?)</h3>.*?(<svg.*?</svg>)", page, re.DOTALL)
    parse = ET.fromstring
    return {title: [t.text for t in parse(svg).findall(".//{*}text")] for title, svg in found}


def words(page):
    without_charts = re.sub(r"<svg.*?</svg>|<style>.*?</style>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", without_charts)).split())


@pytest.mark.parametrize(
    ("method", "its_own"),
    [
        ({"kind": "linear"}, {"Cross-validation", *BY_FEATURE}),
        ({"kind": "linear", "order": "association"}, {"Cross-validation", *BY_FEATURE}),
        ({"kind": "pls"}, {"Cross-validation", *BY_FEATURE}),
        ({"kind": "simple"}, {"Cross-validation", *BY_FEATURE}),
        ({"kind": "supervised"}, {"Cross-validation", "Choice of n_features", *BY_FEATURE}),
        ({"kind": "ridge"}, {"Choice of alpha", *BY_FEATURE}),
        ({"kind": "ridge", "alpha": 1}, BY_FEATURE),
        ({"kind": "kernel"}, {"Cross-validation", "Choice of gamma"}),
        ({"kind": "kernel", "gamma": 0.1, "landmarks": 10}, {"Cross-validation"}),
    ],
)
def test_every_method_gets_its_plots(report, method, its_own):
    titles = set(charts(report(*table(), method=method)))

    assert len(titles & {"T²", "T² against Q"}) == 1
    assert titles - {"T²", "T² against Q"} == FOR_EVERY_MODEL | its_own


def test_a_precomputed_kernel_has_no_q(report):
    X, Y = table()
    page = report(X @ X.T, Y, method={"kind": "kernel", "kernel": "precomputed"}, n_components=2)
    assert "A precomputed kernel has no Q" in words(page)


def test_the_page_agrees_with_the_summary(shared_client):
    X, Y = table()
    X[:, 3] = 1
    options = {"scale": True, "labels": {"lab": "north"}, "preprocessing": [{"step": "impute"}]}
    url = report_url(shared_client, body(X, Y, **options))
    summary = shared_client.get(url.removesuffix("/report")).json()
    page = shared_client.get(url).text

    error = summary["targets"]["y0"]["cv_error"]
    assert f"k = {summary['n_components']}, RMSE {error:#.3g}" in charts(page)["Cross-validation"]
    for fact in (summary["model_id"], summary["notices"][0]["message"], "lab: north", "impute"):
        assert fact in words(page)


def test_the_smallest_model_without_validation(report):
    page = report(*table(n_rows=3, n_features=1), n_components=1)

    assert set(charts(page)) == FOR_EVERY_MODEL | BY_FEATURE | {"T²"}
    assert "1 component, fitted to 3 rows of 1 feature" in words(page)
    assert "Not cross-validated" in words(page)


@pytest.mark.parametrize("unit", [1e-40, 1e40])
def test_a_perfect_fit_in_extreme_units(report, unit):
    X, _ = table(n_features=3)
    page = report(X * unit, X[:, :1] / unit)

    assert "1.0000" in words(page)
    assert not re.search(r"\b(nan|inf)\b", page)


def test_outliers_are_named_among_many_rows(report):
    X, Y = table(n_rows=5000)
    X[1234] *= 40
    Y[4321] += 30
    page = report(X, Y, n_components=3, cv={"scheme": "kfold"})

    assert "row 1234" in charts(page)["T² against Q"]
    assert "row 4321" in charts(page)["Residuals"]
    assert re.search(r"Q \(limit \S+\) row 1234 ", words(page))


def test_a_spectrum_is_drawn_along_its_wavelengths(report):
    names = [f"NIR.{900 + 10 * step} nm" for step in range(41)]
    drawn = charts(report(*table(n_features=41), feature_names=names))
    for title in BY_FEATURE:
        assert {"Wavelength (nm)", "1000", "1200"} <= set(drawn[title])


def test_scaled_coefficients_are_compared_whatever_their_units(report):
    X, Y = table()
    X[:, 0] *= 1e6  # the one feature that matters now has by far the smallest coefficient
    assert "standard deviation of each feature. Largest: x1," in words(report(X, Y, scale=True))


def test_hostile_names_stay_text(report):
    names = [*HOSTILE_NAMES, "a\x00\x1b\u202e\uffffb", "W" * 900 + "end"]
    page = report(*table(n_features=len(names)), ["<i>$y$</i>"], feature_names=names)

    labels = charts(page)["Coefficients"]
    assert {*HOSTILE_NAMES, "a����b", "W" * 11 + "…WWWend"} <= set(labels)
    assert "Predicting <i>$y$</i>" in words(page)
    assert not re.search("<i>|<b>&|[\x00\x1b\u202e]", page)


@pytest.mark.parametrize(("n_rows", "n_features", "n_targets"), [(6000, 40, 120), (12, 20_000, 7)])
def test_a_large_model_makes_a_small_page(report, n_rows, n_features, n_targets):
    page = report(
        *table(n_rows, n_features, n_targets),
        [f"{target}" + '"' * 100 for target in range(n_targets)],
        feature_names=[f"{'ab'[column % 2]}{column}" for column in range(n_features)],
        cv={"scheme": "grouped", "groups": [f"batch {row // 2}" for row in range(n_rows)]},
    )

    assert len(page.encode()) < 1_500_000
    assert f"Only the first 6 of {n_targets} targets are plotted" in words(page)
    assert f"batch 3 and {n_rows - 8:,} more" in words(page)


def test_reports_made_at_once_match_those_made_alone(serve):
    servers = [serve(), serve()]  # each draws in a thread of its own
    urls = [report_url(servers[0], body(*table(n_rows))) for n_rows in (20, 30)]

    def fetch(client, url):
        return client.get(url).raise_for_status().text

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(fetch, servers * 2, urls * 2))
    assert together == [fetch(servers[0], url) for url in urls] * 2


def test_an_unknown_model_has_no_report(shared_client, problem):
    assert "0000" in problem(shared_client.get(f"/models/{'0' * 32}/report"), 404)["detail"]


def test_starting_does_not_load_the_plotting_library():
    script = "import sys, pcr_service.api.app as a; a.create_app(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "pcr_service.report" in modules
    assert "matplotlib" not in modules


def test_the_store_is_the_only_folder_needed(launch, store, monkeypatch):
    for name in ("MPLCONFIGDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", "/dev/null")
    client = launch().client

    assert "Scree" in client.get(report_url(client, body(*table()))).text
    assert list((store / "font-cache").glob("fontlist*"))
