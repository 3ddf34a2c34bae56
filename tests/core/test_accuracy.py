import pytest

from pcr_core import DataError, FitSpec, fit

# It predicts a = x and b = -x.
MODEL = fit([[0], [1]], [[0, 0], [1, -1]], FitSpec(n_components=1), target_names=["a", "b"])


def test_the_figures_follow_their_definitions():
    (accuracy,) = MODEL.evaluate([[1], [2], [6]], [0, 3, 3], target_names=["a"]).values()
    rmse = (11 / 3) ** 0.5
    expected = {"rmse": rmse, "mae": 5 / 3, "r2": 1 - 11 / 6, "bias": 1, "rpd": 3**0.5 / rmse}
    assert accuracy.model_dump() == pytest.approx(expected)


def test_targets_are_matched_by_name_or_else_by_position():
    by_name = MODEL.evaluate([[5]], [[-4, 3]], target_names=["b", "a"])
    assert by_name == MODEL.evaluate([[5]], [[3, -4]])
    assert (by_name["a"].rmse, by_name["b"].bias) == pytest.approx((2, -1))


def test_figures_that_need_a_spread_are_none_without_one():
    accuracy = MODEL.evaluate([[1], [2]], [7, 7], target_names=["a"])["a"]
    assert (accuracy.r2, accuracy.rpd) == (None, None)


@pytest.mark.parametrize(
    ("y", "names", "code"),
    [
        ([1], ["c"], "unknown_target"),
        ([1, 2], ["a"], "length_mismatch"),
        ([1], None, "length_mismatch"),
    ],
)
def test_targets_that_do_not_fit_are_refused(y, names, code):
    with pytest.raises(DataError) as error:
        MODEL.evaluate([[1]], y, target_names=names)
    assert error.value.code == code
