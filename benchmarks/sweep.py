"""Every method on shapes and options that nothing was tuned to, each beside its best peer."""

import argparse
import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

import pcr_core
from benchmarks.data import make_problem
from benchmarks.measure import (
    TOLERANCE,
    best_time_and_threads,
    best_time_on_idle_cores,
    disagreement,
    peak_bytes,
)
from benchmarks.peers import Peer, kernel_pca, pca, pls, ridge, screened
from benchmarks.pipelines import fit_pipeline
from pcr_core import FitSpec
from pcr_core.search.choice import needs_folds

SECONDS = 0.1
MOST_KERNEL_ROWS = 2_000
MOST_SIMPLE_VALUES = 400_000
LOO_SHAPES = ("tiny", "spectra", "wide")  # the peer refits for each row

SHAPES = {
    "tiny": (30, 8),
    "spectra": (80, 700),
    "tall": (4_000, 80),
    "wide": (100, 5_000),
    "square": (900, 700),
    "tall10": (40_000, 80),
    "wide10": (100, 50_000),
}
# Each changes one thing: the options of the fit, or of the data.
SCHEMES = ("consecutive", "interleaved", "loo", "grouped", "forward", "custom")
VARIANTS = {
    "plain": ({}, {}),
    "flat": ({}, {"noise": 30}),
    "targets": ({}, {"n_targets": 8}),
    "scale": ({"scale": True}, {}),
    "savgol": ({"preprocessing": [{"step": "savitzky_golay", "window": 5}]}, {}),
    "msc": ({"preprocessing": [{"step": "msc"}]}, {}),
} | {scheme: ({"cv": {"scheme": scheme}}, {}) for scheme in SCHEMES}


@dataclass(frozen=True)
class Case:
    name: str
    shape: tuple[int, int]
    data_options: dict
    spec: FitSpec
    peers: list[Peer]


def methods(n_rows: int, n_features: int, noise: float) -> dict[str, tuple[dict, list[Peer]]]:
    """Each searching, and with everything fixed."""
    k = min(15, n_features - 3)
    search, fixed = {"max_components": k}, {"n_components": k}
    by_products = pca("covariance_eigh") if n_rows > n_features else kernel_pca("linear", "dense")
    linear = [by_products, pca("arpack")]
    sizes = np.geomspace(k + 1, n_features, 6).round()
    gammas = np.array([0.1, 1]) / ((10 + noise**2) * n_features)
    kernels = [kernel_pca("rbf", "arpack"), kernel_pca("rbf", "dense")]
    screens = [screened(peer) for peer in linear]
    found = {
        "linear": (search, linear),
        "linear-fixed": (fixed, linear),
        "supervised": (search | _method("supervised", n_features_grid=sizes), screens),
        "supervised-fixed": (fixed | _method("supervised", n_features=sizes[3]), screens),
        "ridge": (_method("ridge", alpha_grid=np.geomspace(1, 1e5, 11)), [ridge("cholesky")]),
        "ridge-fixed": (_method("ridge", alpha=10), [ridge("cholesky")]),
        "pls": (search | _method("pls"), [pls()]),
        "pls-fixed": (fixed | _method("pls"), [pls()]),
    }
    if n_rows <= MOST_KERNEL_ROWS:
        found["kernel"] = (search | _method("kernel", gamma_grid=gammas), kernels)
        found["kernel-fixed"] = (fixed | _method("kernel", gamma=gammas[1]), kernels)
    if n_rows * n_features <= MOST_SIMPLE_VALUES:
        found["simple"] = (search | _method("simple"), [])  # scikit-learn has none
    return found


def _method(kind: str, **settings: object) -> dict:
    return {"method": {"kind": kind, **settings}}


def cases() -> Iterator[Case]:
    for (size, shape), variant in itertools.product(SHAPES.items(), VARIANTS):
        changes, data = VARIANTS[variant]
        rows = np.arange(shape[0])
        by_row = {"grouped": {"groups": rows // 3}, "custom": {"assignments": rows**2 % 13}}
        if variant in by_row:
            changes = {"cv": changes["cv"] | by_row[variant]}
        for method, (options, peers) in methods(*shape, data.get("noise", 0)).items():
            has_no_folds = variant in SCHEMES and method.endswith("fixed")
            if not (has_no_folds or (variant == "loo" and size not in LOO_SHAPES)):
                spec = FitSpec(**options, **changes)
                yield Case(f"{method} {size} {variant}", shape, data, spec, peers)


def run(case: Case) -> bool:
    """Print one line. True when the answers agree."""
    # Like real measurements, the columns do not sit at zero, or all at one level.
    problem = make_problem(
        *case.shape, **case.data_options, level=np.linspace(20, 90, case.shape[1])
    )
    arguments = (problem.X, problem.y, case.spec)
    fit = partial(pcr_core.fit, *arguments)
    peak, ours = peak_bytes(fit), best_time_on_idle_cores(fit, SECONDS)
    line = f"{case.name:<38}{ours.seconds * 1e3:>9,.1f} ms{peak / 1e6:>8,.1f} MB"
    if not case.peers:
        print(line, flush=True)
        return True
    timings = [best_time_and_threads(partial(p.fit, *arguments), SECONDS)[0] for p in case.peers]
    theirs = min(timings, key=lambda timing: timing.seconds)
    difference = disagreement(ours.model, theirs.model, problem)
    line += f"{theirs.seconds / ours.seconds:>7.1f}×  differs by {difference:.0e} sd(y)"
    if not needs_folds(case.spec):
        usual, _ = best_time_and_threads(partial(fit_pipeline, *arguments), SECONDS)
        line += f"{usual.seconds / ours.seconds:>7.1f}× a pipeline"
    print(line, flush=True)
    # With several targets, scikit-learn's PLS stops its inner iteration at three digits.
    is_rough = case.spec.method.kind == "pls" and problem.y.ndim > 1
    return is_rough or difference <= TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose name has all of these")
    words = set(parser.parse_args().words)
    if not (chosen := [case for case in cases() if words <= set(case.name.split())]):
        parser.error("no case matches; a name is a method, a shape and a variant")
    if failed := [case.name for case in chosen if not run(case)]:
        sys.exit(f"Answers disagree in: {', '.join(failed)}")


if __name__ == "__main__":
    main()
