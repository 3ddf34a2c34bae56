import numpy as np
import pytest
from sklearn.model_selection import KFold

from pcr_core import FitSpec, OptionError
from pcr_core.folds.schemes import make_folds


def split(n_rows, **cv):
    folds = make_folds(FitSpec(cv=cv).cv, n_rows)
    return [(fold.train.tolist(), fold.test.tolist()) for fold in folds]


def held_out(n_rows, **cv):
    return [test for _, test in split(n_rows, **cv)]


def test_kfold_gives_the_folds_of_scikit_learn():
    theirs = KFold(4, shuffle=True, random_state=7).split(np.zeros(23))
    expected = [(train.tolist(), test.tolist()) for train, test in theirs]
    assert split(23, scheme="kfold", folds=4, seed=7) == expected


@pytest.mark.parametrize(
    ("cv", "expected"),
    [
        ({"scheme": "consecutive", "folds": 2}, [[0, 1, 2], [3, 4]]),
        ({"scheme": "interleaved", "folds": 2}, [[0, 2, 4], [1, 3]]),
        ({"scheme": "custom", "assignments": [9, -1, 9, 0, 0]}, [[0, 2], [1], [3, 4]]),
        ({"scheme": "grouped", "groups": ["a", "b", 1, "b", "b"], "folds": 2}, [[1, 3, 4], [0, 2]]),
        ({"scheme": "grouped", "groups": [1, 1, "1", "1", 2]}, [[0, 1], [2, 3], [4]]),
    ],
)
def test_schemes_hold_out_the_stated_rows(cv, expected):
    assert held_out(5, **cv) == expected


@pytest.mark.parametrize("scheme", ["kfold", "consecutive", "interleaved", "loo"])
def test_fewer_rows_than_folds_leaves_one_out(scheme):
    assert sorted(held_out(3, scheme=scheme)) == [[0], [1], [2]]


def test_forward_learns_only_from_before_the_gap():
    assert split(8, scheme="forward", folds=2, gap=1) == [
        ([0, 1, 2], [4, 5]),
        ([0, 1, 2, 3, 4], [6, 7]),
    ]


@pytest.mark.parametrize(
    ("cv", "field"),
    [
        ({"scheme": "grouped", "groups": [1, 2]}, "cv.groups"),
        ({"scheme": "grouped", "groups": ["a"] * 4}, "cv.groups"),
        ({"scheme": "custom", "assignments": [0] * 4}, "cv.assignments"),
        ({"scheme": "forward", "min_train": 4}, "cv.min_train"),
        ({"scheme": "forward", "gap": 2}, "cv.gap"),
    ],
)
def test_impossible_folds_name_their_field(cv, field):
    with pytest.raises(OptionError, match=field) as error:
        split(4, **cv)
    assert error.value.field == field
