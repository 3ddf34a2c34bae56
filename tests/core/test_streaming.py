import pickle
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import oracle
from memory import peak_bytes
from pcr_core import DataError, FitSpec, OptionError, fit, fit_stream


@dataclass
class Held:
    X: np.ndarray
    Y: np.ndarray
    block_rows: int = 7

    @property
    def n_rows(self):
        return len(self.X)

    def blocks(self):
        for start in range(0, self.n_rows, self.block_rows):
            yield self.X[start : start + self.block_rows], self.Y[start : start + self.block_rows]


def stream(X, Y, spec, cuts=(5, 5, 11), block_rows=7, **options):
    pieces = zip(np.split(X, cuts), np.split(Y, cuts), strict=True)
    names = {
        "feature_names": [f"x{i}" for i in range(X.shape[1])],
        "target_names": "abc"[: Y.shape[1]],
    }
    return fit_stream([Held(*piece, block_rows) for piece in pieces], spec, **names, **options)


def assert_same_model(streamed, held, tolerance=1e-6):
    assert (streamed.n_samples, streamed.n_components) == (held.n_samples, held.n_components)
    for name in ["coefficients", "intercepts", "std_errors", "cv_rmse", "cv_error", "r2"]:
        ours, theirs = getattr(streamed, name), getattr(held, name)
        assert (ours is None) == (theirs is None)
        if ours is not None:
            assert_allclose(
                ours, theirs, atol=tolerance * max(np.abs(theirs).max(), 1), err_msg=name
            )


@settings(oracle.seeded, max_examples=100)
@given(
    oracle.awkward_data(),
    st.sampled_from(["linear", "ridge", "pls"]),
    st.sampled_from(["kfold", "consecutive", "interleaved"]),
    st.integers(2, 12),
    st.booleans(),
)
def test_it_is_the_model_of_a_fit_in_memory(table, kind, scheme, folds, scale):
    limit = {} if kind == "ridge" else {"max_components": 6}
    spec = FitSpec(
        method={"kind": kind}, cv={"scheme": scheme, "folds": folds}, scale=scale, **limit
    )
    streamed, held = stream(*table, spec), fit(*table, spec)
    assert_same_model(streamed, held)
    assert_allclose(streamed.held_out.residuals, held.held_out.residuals, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [{}, {"n_components": 3}]
    + [{"selection": {"rule": it}} for it in ("cv_one_sigma", "variance", "park", "mallows_cp")],
    ids=str,
)
def test_many_rows_leave_a_sample_and_exact_errors(options):
    X, Y = oracle.latent_data(25_000, 8, 2, decay=0.2, noise=3)
    X += 1e4
    streamed, held = stream(X, Y, FitSpec(**options), [9_000], 4_000), fit(X, Y, FitSpec(**options))
    assert_same_model(streamed, held)
    assert len(streamed.score_rows) == 10_000
    assert_allclose(streamed.scores, held.scores[streamed.score_rows], atol=1e-8)
    assert_allclose(streamed.q_limit, held.q_limit, rtol=0.1)
    assert streamed.notices == held.notices


def test_past_the_limit_of_a_shuffle_the_folds_still_match(monkeypatch):
    monkeypatch.setattr("pcr_core.folds.schemes._MOST_SHUFFLED_ROWS", 10)
    X, Y = oracle.latent_data(95, 4)
    assert_same_model(stream(X, Y, FitSpec()), fit(X, Y))
    folds = FitSpec(cv={"scheme": "kfold"}).cv.deal(np.arange(10_000), 10_000)
    assert set(np.bincount(folds)) == {1_000}
    assert len(set(folds[::10])) == 10


def test_tasks_and_their_results_can_travel():
    def run_elsewhere(tasks):
        return [pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(it))())) for it in tasks]  # noqa: S301

    X, Y = oracle.latent_data(40, 4)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Held, "__module__", "oracle")  # pickle must be able to import the class
        patch.setattr(oracle, "Held", Held, raising=False)
        assert_same_model(stream(X, Y, FitSpec(), run=run_elsewhere), fit(X, Y))


def test_memory_does_not_grow_with_the_rows():
    X, Y = oracle.latent_data(20_000, 20)
    peak = peak_bytes(
        fit_stream, [Held(X, Y, 10_000)] * 25, FitSpec(), feature_names=range(20), target_names="y"
    )
    assert peak < 25 * X.nbytes / 4


def test_a_streamed_time_series_is_noticed():
    X, Y = (steps.cumsum(axis=0) for steps in oracle.latent_data(12_000, 5))
    assert "time_series" in [notice.code for notice in stream(X, Y, FitSpec(), (), 5_000).notices]


def test_bad_data_is_named_by_its_place_in_the_stream():
    X, Y = oracle.latent_data(40, 4)
    with pytest.raises(DataError, match='"a" is 7 in every row'):
        stream(X, Y * 0 + 7, FitSpec())
    with pytest.raises(DataError, match="Every feature"):
        stream(X * 0 + 0.1, Y, FitSpec())
    X[33, 2] = np.nan
    with pytest.raises(DataError, match="row 33, column 2"):
        stream(X, Y, FitSpec())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": {"kind": "kernel"}}, "kernel"),
        ({"method": {"kind": "linear", "order": "association"}}, "association"),
        ({"cv": {"scheme": "loo"}}, "loo"),
        ({"preprocessing": [{"step": "snv"}]}, "preprocessing"),
    ],
)
def test_what_needs_all_rows_is_refused_by_name(options, words):
    with pytest.raises(OptionError, match=words):
        stream(*oracle.latent_data(40, 4), FitSpec(**options))


@pytest.mark.parametrize("convert", [np.float32, pd.DataFrame, np.ndarray.tolist])
def test_blocks_may_be_whatever_fit_takes(convert):
    X, Y = oracle.latent_data(40, 5)
    X, y = convert(X.round()), Y[:, 0]
    streamed = fit_stream([Held(X, y)], FitSpec(), feature_names="abcde", target_names="y")
    assert_same_model(streamed, fit(X, y))


@pytest.mark.parametrize(
    ("n_rows", "names", "words"),
    [
        (39, "abcde", "n_rows 39, but its blocks hold more"),
        (41, "abcde", "n_rows 41, but its blocks hold 40"),
        (40, "abcd", r"shapes \(7, 5\) and \(7, 1\), but the names call for \(rows, 4\)"),
    ],
)
def test_blocks_that_differ_from_what_was_declared_are_refused(n_rows, names, words):
    partition = SimpleNamespace(n_rows=n_rows, blocks=Held(*oracle.latent_data(40, 5)).blocks)
    with pytest.raises(DataError, match=words):
        fit_stream([partition], FitSpec(), feature_names=names, target_names="y")
