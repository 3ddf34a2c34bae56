"""What is timed: a shape, a spec, and the scikit-learn solvers that can win on that shape."""

from dataclasses import dataclass

from benchmarks.peers import Peer, kernel_pca, pca
from pcr_core import FitSpec


@dataclass(frozen=True)
class Row:
    name: str
    shape: tuple[int, int]
    spec: FitSpec
    peers: list[Peer]


TEN_FOLD = {"scheme": "kfold", "folds": 10}

# Solvers that are far behind on a shape are left out, to keep runs short, but never PCA's best.
# KernelPCA with the linear kernel is PCA by way of the Gram matrix, which suits wide data.
TALL_PEERS = [pca("covariance_eigh")]
WIDE_PEERS = [pca("arpack"), kernel_pca("linear", "arpack"), kernel_pca("linear", "dense")]
LARGE_PEERS = [pca("arpack")]
SMALL_PEERS = [*WIDE_PEERS, pca("full")]
LOO_PEERS = [pca("arpack"), kernel_pca("linear", "arpack")]

ROWS = [
    Row("tall-cv", (200_000, 200), FitSpec(max_components=30, cv=TEN_FOLD), TALL_PEERS),
    Row("tall-fixed", (200_000, 200), FitSpec(n_components=30), TALL_PEERS),
    Row("wide-cv", (200, 20_000), FitSpec(max_components=20, cv=TEN_FOLD), WIDE_PEERS),
    Row("wide-fixed", (200, 20_000), FitSpec(n_components=20), WIDE_PEERS),
    Row("large-cv", (5_000, 2_000), FitSpec(max_components=30, cv=TEN_FOLD), LARGE_PEERS),
    Row("large-fixed", (5_000, 2_000), FitSpec(n_components=30), LARGE_PEERS),
    Row("small-cv", (60, 401), FitSpec(max_components=10, cv=TEN_FOLD), SMALL_PEERS),
    Row("loo", (500, 1_000), FitSpec(max_components=20, cv={"scheme": "loo"}), LOO_PEERS),
]
