"""The same numbers as R, scikit-learn and NIST."""

import numpy as np
import pytest
import statsmodels.datasets
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes, load_linnerud

from pcr_core import FitSpec, fit

X, y = load_diabetes(return_X_y=True, scaled=False)


def test_longley_matches_the_certified_values_of_nist():
    longley = statsmodels.datasets.longley.load()
    model = fit(longley.exog, longley.endog, FitSpec(n_components=6))
    certified = [
        (15.0618722713733, 84.9149257747669),
        (-0.035819179292591, 0.0334910077722432),
        (-2.02022980381683, 0.488399681651699),
        (-1.03322686717359, 0.214274163161675),
        (-0.0511041056535807, 0.22607320006937),
        (1829.15146461355, 455.478499142212),
    ]
    assert_allclose(np.hstack([model.coefficients, model.std_errors]), certified, rtol=1e-11)
    assert_allclose(model.intercepts, -3482258.63459582, rtol=1e-11)


def test_wampler1_matches_the_certified_values_of_nist():
    powers = np.arange(21.0)[:, None] ** np.arange(1, 6)
    model = fit(powers, 1 + powers.sum(axis=1), FitSpec(n_components=5))
    assert_allclose(model.coefficients, 1, rtol=1e-9)


def test_scaled_diabetes_matches_r_pls():
    model = fit(X[:400], y[:400], FitSpec(n_components=6, scale=True))
    expected = [0.0760830125621969, -25.6521589811533, 5.99442003072591, 1.01045780164301]
    assert_allclose(model.coefficients[:4, 0], expected, rtol=1e-10)
    assert_allclose(model.intercepts, -208.137505011327, rtol=1e-10)


def test_several_targets_match_r_pls():
    exercise, body = load_linnerud(return_X_y=True)
    model = fit(exercise[:16], body[:16], FitSpec(n_components=2))
    expected = [[204.044079113602, 39.0525311581234, 51.262997298307]]
    assert_allclose(model.predict(exercise[16:17]), expected, rtol=1e-10)


@pytest.mark.parametrize(("rule", "expected"), [("park", 9), ("mallows_cp", 6)])
def test_rules_match_r_prcomp_and_lm(rule, expected):
    model = fit(X[:400], y[:400], FitSpec(scale=True, selection={"rule": rule}))
    assert model.n_components == expected


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ({"kernel": "rbf", "gamma": 0.05}, [180.74915787242549, 92.84276594637302]),
        ({"kernel": "laplacian", "gamma": 0.05}, [184.27017351624247, 96.95711621469225]),
        ({"kernel": "poly", "gamma": 0.1, "degree": 2}, [181.01106157529375, 84.61449702483543]),
        ({"kernel": "linear"}, [184.2985310938608, 90.85515963503778]),
    ],
)
def test_kernels_match_scikit_learn(method, expected):
    spec = FitSpec(method={"kind": "kernel", **method}, n_components=8, scale=True)
    assert_allclose(fit(X[:400], y[:400], spec).predict(X[400:402]), expected, rtol=1e-9)


@pytest.mark.parametrize(
    "options",
    [{"method": {"kind": "pls"}, "n_components": 6}, {"method": {"kind": "ridge", "alpha": 0}}],
)
def test_unshrunk_pls_and_ridge_match_nist_on_longley(options):
    longley = statsmodels.datasets.longley.load()
    model = fit(longley.exog, longley.endog, FitSpec(**options))
    assert_allclose(model.coefficients[[0, -1], 0], [15.0618722713733, 1829.15146461355], rtol=1e-9)
