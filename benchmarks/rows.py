"""What is timed: a shape, a spec, and the scikit-learn solvers that can win on that shape."""

from dataclasses import dataclass

import numpy as np

from benchmarks.peers import Peer, kernel_pca, nystroem, pca, pls, ridge, screened
from pcr_core import FitSpec


@dataclass(frozen=True)
class Row:
    name: str
    shape: tuple[int, int]
    spec: FitSpec
    peers: list[Peer]
    is_exact: bool = True
    """If not, each side draws its own landmarks, and only their test errors can be compared."""


TEN_FOLD = {"scheme": "kfold", "folds": 10}

# Solvers that are far behind on a shape are left out, to keep runs short, but never PCA's best.
# KernelPCA with the linear kernel is PCA by way of the Gram matrix, which suits wide data.
TALL_PEERS = [pca("covariance_eigh")]
WIDE_PEERS = [pca("arpack"), kernel_pca("linear", "arpack"), kernel_pca("linear", "dense")]
LARGE_PEERS = [pca("arpack")]
SMALL_PEERS = [*WIDE_PEERS, pca("full")]
LOO_PEERS = [pca("arpack"), kernel_pca("linear", "arpack")]

SUPERVISED = {"kind": "supervised", "n_features_grid": np.geomspace(10, 20_000, 20).round()}
RIDGE = {"kind": "ridge", "alpha_grid": np.geomspace(1, 1e6, 31)}
GAMMA = 0.005  # about one over the median squared distance, with 20 features

ROWS = [
    Row("tall-cv", (200_000, 200), FitSpec(max_components=30, cv=TEN_FOLD), TALL_PEERS),
    Row("tall-fixed", (200_000, 200), FitSpec(n_components=30), TALL_PEERS),
    Row("wide-cv", (200, 20_000), FitSpec(max_components=20, cv=TEN_FOLD), WIDE_PEERS),
    Row("wide-fixed", (200, 20_000), FitSpec(n_components=20), WIDE_PEERS),
    Row("large-cv", (5_000, 2_000), FitSpec(max_components=30, cv=TEN_FOLD), LARGE_PEERS),
    Row("large-fixed", (5_000, 2_000), FitSpec(n_components=30), LARGE_PEERS),
    Row("small-cv", (60, 401), FitSpec(max_components=10, cv=TEN_FOLD), SMALL_PEERS),
    Row("loo", (500, 1_000), FitSpec(max_components=20, cv={"scheme": "loo"}), LOO_PEERS),
    Row(
        "supervised",
        (200, 20_000),
        FitSpec(method=SUPERVISED, max_components=5, cv=TEN_FOLD),
        [screened(pca("arpack")), screened(kernel_pca("linear", "arpack"))],
    ),
    Row(
        "kernel-fixed",
        (5_000, 20),
        FitSpec(method={"kind": "kernel", "gamma": GAMMA}, n_components=100),
        [kernel_pca("rbf", "arpack")],
    ),
    Row(
        "kernel-cv",
        (3_000, 20),
        FitSpec(
            method={"kind": "kernel", "gamma_grid": [GAMMA / 10, GAMMA, GAMMA * 10]},
            max_components=100,
            cv={"scheme": "kfold", "folds": 5},
        ),
        [kernel_pca("rbf", "arpack"), kernel_pca("rbf", "dense")],
    ),
    Row(
        "landmarks",
        (200_000, 20),
        FitSpec(method={"kind": "kernel", "gamma": GAMMA, "landmarks": 1_000}, n_components=200),
        [nystroem(1_000)],
        is_exact=False,
    ),
    Row("ridge-tall", (50_000, 200), FitSpec(method=RIDGE), [ridge("cholesky")]),
    Row("ridge-wide", (200, 20_000), FitSpec(method=RIDGE), [ridge("cholesky")]),
    Row("pls-tall", (20_000, 200), FitSpec(method={"kind": "pls"}, max_components=20), [pls()]),
    Row("pls-wide", (200, 20_000), FitSpec(method={"kind": "pls"}, max_components=20), [pls()]),
    # scikit-learn has no simple components, so this row is timed alone.
    Row("simple", (200, 2_000), FitSpec(method={"kind": "simple"}, max_components=10), []),
]
