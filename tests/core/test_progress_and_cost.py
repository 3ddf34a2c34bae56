from itertools import groupby

import numpy as np
import pytest

import oracle
from memory import peak_bytes
from pcr_core import FitSpec, estimate_cost, fit

KINDS = ["linear", "supervised", "kernel", "ridge", "pls", "simple"]


@pytest.mark.parametrize("kind", KINDS)
def test_progress_rises_through_the_folds_to_one(kind):
    calls = []
    spec = FitSpec(method={"kind": kind})
    fit(*oracle.latent_data(60, 30), spec, progress=lambda *call: calls.append(call))
    fractions, stages = zip(*calls, strict=True)
    assert list(fractions) == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert stages.count("cross_validating") > 10
    order = [stage for stage, _ in groupby(stages) if stage != "fitting"]
    assert order == ["preparing", "cross_validating", "scoring", "done"]


def test_an_exception_from_the_callback_stops_the_fit():
    def stop(fraction, _):
        if fraction > 0.2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        fit(*oracle.latent_data(3_000, 200), progress=stop)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(600, 30), (40, 6_000)])
@pytest.mark.parametrize("options", [{}, {"scale": True, "preprocessing": [{"step": "msc"}]}])
def test_the_memory_estimate_is_enough_and_not_wild(kind, shape, options):
    X, Y = oracle.latent_data(*shape, 3, rank=30)
    X += np.arange(shape[1])
    limit = {} if kind == "ridge" else {"max_components": 10}
    spec = FitSpec(method={"kind": kind}, cv={"scheme": "kfold", "folds": 3}, **limit, **options)
    peak = peak_bytes(fit, X, Y, spec)
    assert peak < estimate_cost(*shape, 3, spec).bytes < 10 * peak + 2e8
