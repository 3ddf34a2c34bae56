"""PCR the slow and obvious way, one SVD for each fold, and data to try it on."""

from functools import partial

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from pcr_core.folds.schemes import make_folds

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def standardise(train, scale):
    """The function that centres, and perhaps scales, as `train` says."""
    is_constant = np.ptp(train, axis=0) == 0
    centre = np.where(is_constant, train[0], train.mean(axis=0))
    divisor = np.ones(train.shape[1])
    if scale and len(train) > 1:
        divisor = np.where(is_constant, 1, train.std(axis=0, ddof=1))
    return lambda rows: (rows - centre) / divisor


def svd(Z):
    U, d, Vt = np.linalg.svd(Z, full_matrices=False)
    rank = min((d > 1e-12 * d[0]).sum(), len(Z) - 1)
    return U[:, :rank], d[:rank], Vt[:rank].T


def path_from_scores(scores, Y, new_scores, count):
    """Least squares on the first 0, 1, … `count` scores, as (new rows, count + 1, targets)."""
    mean, lengths = Y.mean(axis=0), np.linalg.norm(scores, axis=0)
    scores, new_scores = scores / lengths, new_scores / lengths
    steps = [
        mean + new_scores[:, :k] @ np.linalg.lstsq(scores[:, :k], Y - mean)[0]
        for k in range(count + 1)
    ]
    return np.stack(steps, axis=1)


def pcr_path(X, Y, new, count, scale=False, pool=None):
    prepare = standardise(X, scale)
    U, _, V = svd(prepare(X))
    if pool:
        centred = Y - Y.mean(axis=0)
        r2 = ((U.T @ centred) ** 2 / np.maximum((centred**2).sum(axis=0), 1e-300)).mean(axis=1)
        V = V[:, np.argsort(-r2[:pool], kind="stable")]
    return path_from_scores(prepare(X) @ V, Y, prepare(new) @ V, count)


def held_out_residuals(path, X, Y, cv):
    """For each fold, the residuals of `path(X_train, Y_train, X_test)`."""
    return [
        Y[fold.test, None] - path(X[fold.train], Y[fold.train], X[fold.test])
        for fold in make_folds(cv, len(X))
    ]


def cv_rmse(path, X, Y, cv):
    return np.sqrt((np.concatenate(held_out_residuals(path, X, Y, cv)) ** 2).mean(axis=0))


def latent_data(n_rows, n_features, n_targets=1, *, rank=None, decay=0.7, noise=0.1, seed=0):
    """Correlated columns whose singular values fall by `decay`, and targets that follow them."""
    rng = np.random.default_rng(seed)
    rank = min(rank or n_features, n_features)
    factors = rng.standard_normal((n_rows, rank))
    axes = np.linalg.qr(rng.standard_normal((n_features, rank))).Q
    X = factors * decay ** np.arange(rank) @ axes.T
    signal = factors[:, :4] @ rng.standard_normal((min(rank, 4), n_targets))
    return X, signal + noise * rng.standard_normal((n_rows, n_targets))


@st.composite
def awkward_data(draw, fewest_rows=3):
    """Tall or wide, of any rank, with the columns and rows that trip up shortcuts."""
    n_rows, n_features = draw(st.integers(fewest_rows, 40)), draw(st.integers(1, 50))
    X, Y = latent_data(
        n_rows,
        n_features,
        draw(st.integers(1, 3)),
        rank=draw(st.sampled_from([None, None, 1, 3])),
        decay=draw(st.sampled_from([1.0, 0.9, 0.75])),
        seed=draw(st.integers(0, 2**16)),
    )
    quirks = draw(st.sets(st.sampled_from(["twin", "constant", "spike", "outlier"]), max_size=2))
    row = draw(st.integers(0, n_rows - 1))
    if "outlier" in quirks:
        X[row] *= 1e3
    if "twin" in quirks:
        X = np.column_stack([X, X[:, 0]])
    if "constant" in quirks:
        X = np.column_stack([np.full(n_rows, 0.1), X])
    if "spike" in quirks:  # constant in the one fold that holds its row out
        X = np.column_stack([X, 0.3 + 2.0 * (np.arange(n_rows) == row)])
    return X, Y


def schemes(n_rows):
    folds = st.integers(2, 12)
    return st.one_of(
        st.fixed_dictionaries(
            {"scheme": st.sampled_from(["kfold", "consecutive", "interleaved"]), "folds": folds}
        ),
        st.just({"scheme": "loo"}),
        st.just({"scheme": "grouped", "groups": [row // 2 for row in range(n_rows)], "folds": 4}),
        st.just({"scheme": "custom", "assignments": [row**2 % 5 for row in range(n_rows)]}),
        st.fixed_dictionaries(
            {"scheme": st.just("forward"), "folds": folds, "gap": st.integers(0, n_rows // 4)}
        ),
    )


def assert_matches(model, path, X, Y, tolerance=1e-6):
    """`path(X_train, Y_train, X_new, count)` gives the model's error curve and predictions."""
    count = len(model.cv_rmse) - 1
    expected = cv_rmse(partial(path, count=count), X, Y, model.spec.cv)
    assert_allclose(model.cv_rmse, expected, rtol=tolerance)
    new = (X[:-1] + X[1:]) / 2
    expected = path(X, Y, new, count=count)[:, model.n_components]
    assert_allclose(model.predict(new), expected, atol=tolerance * np.abs(expected).max())
