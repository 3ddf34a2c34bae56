import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError
from scipy.signal import savgol_filter

import oracle
from pcr_core import DataError, FitSpec, OptionError, fit
from pcr_core.data.preprocessing import SavitzkyGolay

IMPUTE, SNV, MSC = ({"step": name} for name in ("impute", "snv", "msc"))
SLOPE = {"step": "savitzky_golay", "window": 5, "degree": 2, "derivative": 1}


def naive(step, train, rows):
    if step == IMPUTE:
        return np.where(np.isnan(rows), np.nanmean(train, axis=0), rows)
    if step == SNV:
        return np.array([(row - row.mean()) / row.std(ddof=1) for row in rows])
    if step == MSC:
        lines = [np.polyfit(train.mean(axis=0), row, 1) for row in rows]
        return np.array(
            [(row - level) / slope for row, (slope, level) in zip(rows, lines, strict=True)]
        )
    return savgol_filter(rows, 5, 2, deriv=1)


def spectra(n_rows=30, n_features=12):
    X, Y = oracle.latent_data(n_rows, n_features, decay=0.9)
    return X + 0.1 * np.arange(n_features) ** 2, Y


@settings(oracle.seeded, max_examples=60)
@given(
    st.data(),
    st.builds(spectra, st.integers(12, 30), st.integers(10, 40)),
    st.lists(st.sampled_from([SNV, MSC, SLOPE]), max_size=3),
    st.booleans(),
    st.booleans(),
)
def test_any_chain_matches_learning_it_in_every_fold(data, table, steps, has_gaps, scale):
    X, Y = table
    if has_gaps:
        steps, X[5::3, 1], X[-1, 4] = [IMPUTE, *steps], np.nan, np.nan

    def path(train, Y_train, new, count):
        for step in steps:
            train, new = naive(step, train, train), naive(step, train, new)
        return oracle.pcr_path(train, Y_train, new, count, scale)

    cv, untouched = data.draw(oracle.schemes(len(X))), X.copy()
    model = fit(X, Y, FitSpec(preprocessing=steps, cv=cv, scale=scale, max_components=4))
    oracle.assert_matches(model, path, X, Y)
    assert_array_equal(X, untouched)


@pytest.mark.parametrize("window", [1, 3, 9, 15])
def test_the_filter_is_scipys_at_every_order(window):
    X, _ = spectra(4, 15)
    for degree in range(min(window, 8)):
        for derivative in range(degree + 1):
            step = SavitzkyGolay(window=window, degree=degree, derivative=derivative)
            expected = savgol_filter(X, window, degree, derivative)
            assert_allclose(step.apply(X, None), expected, atol=1e-7)


def test_the_filter_keeps_a_polynomial_under_a_very_wide_window():
    row = np.linspace(-1, 2, 900)[None] ** 7
    assert_allclose(SavitzkyGolay(window=601, degree=7).apply(row, None), row, atol=1e-11)


def test_the_filter_takes_a_high_derivative_under_a_very_wide_window():
    row = np.arange(-1_000.0, 1_000)[None] ** 7 / 5040
    step = SavitzkyGolay(window=1_501, degree=7, derivative=7)
    assert_allclose(step.apply(row, None), 1, rtol=1e-8)


@pytest.mark.parametrize("step", [SNV, MSC, SLOPE])
def test_equal_rows_stay_equal_so_that_repeats_are_noticed(step):
    X, Y = spectra(37, 101)
    model = fit(np.tile(X, (2, 1)), np.tile(Y, (2, 1)), FitSpec(preprocessing=[step]))
    plain = fit(np.tile(X, (2, 1)), np.tile(Y, (2, 1)))
    (found,), (expected,) = (
        [notice for notice in it.notices if notice.code == "repeated_rows"] for it in (model, plain)
    )
    assert found == expected


def test_steps_that_learn_nothing_run_once(monkeypatch):
    monkeypatch.setattr("pcr_core.solving.problem.Problem.for_fold", None)  # only a refit calls it
    X, Y = spectra()
    model = fit(X, Y, FitSpec(preprocessing=[IMPUTE, SNV, SLOPE]))
    assert_allclose(model.cv_rmse, fit(naive(SLOPE, None, naive(SNV, None, X)), Y).cv_rmse)


def test_impute_admits_gaps_in_new_rows_of_a_model_that_had_none():
    X, Y = spectra()
    model = fit(X, Y, FitSpec(preprocessing=[IMPUTE]))
    assert_allclose(model.predict([[None] * 12]), [Y.mean(axis=0)])
    with pytest.raises(DataError, match="inf at row 0, column 0"):
        model.predict(np.full((1, 12), np.inf))


def test_a_column_with_one_value_is_constant_in_every_fold():
    X, Y = spectra()
    X[:, 0], X[3, 0] = np.nan, 0.1
    model = fit(X, Y, FitSpec(preprocessing=[IMPUTE], scale=True))
    assert_allclose(model.cv_rmse, fit(X[:, 1:], Y, FitSpec(scale=True)).cv_rmse)


@pytest.mark.parametrize(("steps", "n_required"), [([IMPUTE], 3), ([IMPUTE, SNV], 12)])
def test_a_supervised_model_needs_every_feature_only_for_a_step_along_the_row(steps, n_required):
    X, Y = spectra()
    X[0] = np.nan
    model = fit(X, Y, FitSpec(method={"kind": "supervised", "n_features": 3}, preprocessing=steps))
    names = model.required_features[::-1]
    rows = X[:, [model.feature_names.index(name) for name in names]]
    assert len(names) == n_required
    assert_allclose(model.predict(rows, names), model.training.fitted)


@pytest.mark.parametrize("step", [SNV, MSC])
def test_a_flat_row_is_named(step):
    X, Y = spectra(20_000)
    model = fit(X, Y, FitSpec(preprocessing=[step], n_components=1))
    X[19_000] = 0.1
    for call in (lambda: fit(X, Y, model.spec), lambda: model.predict(X)):
        with pytest.raises(DataError, match="Row 19000 ") as error:
            call()
        assert error.value.row == 19_000


def test_data_that_a_step_cannot_use_is_refused():
    X, Y = spectra(n_features=4)
    with pytest.raises(OptionError, match="at least 5 values, but X has 4"):
        fit(X, Y, FitSpec(preprocessing=[SLOPE]))
    X[:, 2] = np.nan
    with pytest.raises(DataError, match='No row has a value for "x3"'):
        fit(X, Y, FitSpec(preprocessing=[IMPUTE]))


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([SNV, IMPUTE], "impute must be the first"),
        ([SLOPE | {"window": 4}], "odd"),
        ([SLOPE | {"degree": 5}], "below window"),
        ([SLOPE | {"derivative": 3}], "at most degree"),
    ],
)
def test_impossible_steps_are_refused(steps, words):
    with pytest.raises(ValidationError, match=words):
        FitSpec(preprocessing=steps)
