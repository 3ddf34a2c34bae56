"""Whatever cannot be used is refused with its cause and its place."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from pydantic import ValidationError

from pcr_core import DataError, FitSpec, fit

X = [[1.0, 2.0], [3.0, 5.0], [4.0, 4.0]]
y = [1.0, 2.0, 4.0]


def with_cell(value):
    return [X[0], X[1], [4.0, value]]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ({"X": with_cell(np.nan)}, "not_finite", r'row 2, column 1 \("x2"\)'),
        ({"X": with_cell(-np.inf)}, "not_finite", "-inf at row 2, column 1"),
        ({"X": with_cell(1e200)}, "number_out_of_range", "row 2, column 1"),
        ({"X": with_cell(10**400)}, "not_a_number", "row 2, column 1"),
        ({"X": with_cell("1.5")}, "not_a_number", "row 2, column 1"),
        ({"X": with_cell(None)}, "not_finite", "row 2, column 1"),
        ({"X": with_cell(1j)}, "not_a_number", "row 2, column 1"),
        ({"X": np.ma.masked_equal(X, 5)}, "not_finite", "row 1, column 1"),
        ({"X": scipy.sparse.csr_array(X)}, "not_a_number", "dense"),
        ({"X": with_cell([1.0])}, "ragged_rows", "nested"),
        ({"X": [X[0], [1.0], X[2]]}, "ragged_rows", "1 value in row 1 but 2 in row 0"),
        ({"X": [[], [], []]}, "invalid_shape", r"\(3, 0\)"),
        ({"X": y}, "invalid_shape", r"\(3,\)"),
        ({"X": X[:1], "y": y[:1]}, "too_few_rows", "at least 2"),
        ({"X": [[1.0, 0.1]] * 3}, "all_features_constant", "constant"),
        ({"y": y[:2]}, "length_mismatch", "2 values but X has 3 rows"),
        ({"y": []}, "length_mismatch", "0 values"),
        ({"y": np.eye(3, 1001)}, "too_many_targets", "at most 1000"),
        ({"y": 1.0}, "invalid_shape", "y has shape"),
        ({"y": [0.1] * 3}, "constant_target", "0.1 in every row"),
        (
            {"y": with_cell(np.nan), "target_names": ["a", "b"]},
            "not_finite",
            '"b" has a missing value .* at row 2',
        ),
        ({"feature_names": ["a", "a"]}, "repeated_name", 'repeats "a"'),
        ({"feature_names": ["a"]}, "length_mismatch", "1 name but X has 2 columns"),
    ],
)
def test_bad_data(arguments, code, words):
    with pytest.raises(DataError, match=words) as error:
        fit(**{"X": X, "y": y, **arguments})
    assert pickle.loads(pickle.dumps(error.value)).code == code  # noqa: S301


@pytest.mark.parametrize(
    ("rows", "names", "code", "words"),
    [
        ([[1.0]], None, "length_mismatch", "1 column but the model has 2 features"),
        ([[1.0, 2.0]], ["a", "c"], "unknown_feature", 'has "c".* needs "b"'),
        ([[1.0]], ["b"], "missing_feature", 'lacks "a"'),
        ([[1.0, 2.0]], ["a", "a"], "repeated_name", '"a"'),
        ([[1.0, np.nan]], ["b", "a"], "not_finite", r'column 1 \("a"\)'),
    ],
)
def test_bad_rows_to_predict(rows, names, code, words):
    with pytest.raises(DataError, match=words) as error:
        fit(X, y, feature_names=["a", "b"]).predict(rows, names)
    assert error.value.code == code


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"n_component": 2}, "Extra inputs"),
        ({"n_components": True}, "should be a number"),
        ({"n_components": "2"}, "should be a number"),
        ({"n_components": 0}, "greater than or equal to 1"),
        ({"scale": 1}, "boolean"),
        ({"n_components": 2, "selection": {"rule": "cv_min"}}, "give one of the two"),
        ({"n_components": 3, "max_components": 2}, "above max_components"),
        ({"selection": {"rule": "variance", "threshold": np.nan}}, "threshold"),
        (
            {"method": {"kind": "linear", "order": "association"}, "selection": {"rule": "park"}},
            "needs linear PCR in variance order",
        ),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(ValidationError, match=words):
        FitSpec(**options)


def test_whole_numbers_of_any_type_are_accepted():
    assert FitSpec(n_components=np.int64(2), max_components=5.0).max_components == 5
