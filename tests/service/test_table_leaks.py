"""A table's labels can show that the folds see what they should not."""

import numpy as np
import pandas as pd
import pytest

from pcr_core import FitSpec
from pcr_service.tables.options import Limits, ReadOptions
from pcr_service.tables.reading import read_table
from pcr_service.tables.selection import ColumnChoice
from pcr_service.use_cases.sources import plan_table

ROOMY = Limits(cells=10**6, unpacked_bytes=10**7)
DAYS = pd.date_range("2018-09-05 23:30", periods=24, freq="1001h")
FORWARD = {"scheme": "forward"}


def notices(labels, **options):
    frame = pd.DataFrame(np.random.default_rng(0).random((24, 3)), columns=["a", "b", "y"])
    content = pd.concat([pd.DataFrame(labels), frame], axis=1).to_csv(index=False).encode()
    table, _ = read_table(content, ReadOptions(), ROOMY)
    plan = plan_table(table, ColumnChoice(targets=["y"]), FitSpec(**options), ROOMY)
    return {notice.code: notice.message for notice in plan.run(lambda *_: None).notices}


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%d.%m.%Y", "%m/%d/%Y %H:%M", "%YM%m", "%b %Y"]
)
def test_forward_folds_need_the_oldest_row_first(form):
    dates = list(DAYS.strftime(form))
    assert notices({"when": dates}, cv=FORWARD) == {}
    assert notices({"when": dates[::-1]}) == {}
    assert list(notices({"when": dates[::-1]}, cv=FORWARD)) == ["dates_out_of_order"]


def test_the_first_date_that_falls_is_placed():
    dates = [f"2020-1-{day}" for day in [*range(1, 13), *range(1, 13)]]
    message = notices({"when": dates}, cv=FORWARD)["dates_out_of_order"]
    assert '"2020-1-1" at row 14, column 1 ("when") follows "2020-1-12"' in message


def test_one_column_of_dates_in_order_is_enough():
    dates = list(DAYS.strftime("%Y-%m-%d"))
    assert notices({"born": dates[::-1], "seen": dates}, cv=FORWARD) == {}


def test_a_sample_that_was_measured_again_should_stay_in_one_fold():
    labels = {"Row": range(1, 25), "Sample": [f"s{row // 2}" for row in range(24)]}
    message = notices(labels, cv={"scheme": "interleaved"})["repeated_labels"]
    assert '"Sample" is "s0" in both row 2 and row 3' in message
    assert '"groups": "Sample"' in message
    assert "repeated_labels" in notices(labels)
    assert notices(labels, cv={"scheme": "consecutive", "folds": 4}) == {}
    assert notices(labels, cv={"scheme": "grouped", "groups": "Sample"}) == {}
    assert notices(labels, n_components=1) == {}


@pytest.mark.parametrize("names", [["wheat"] * 24, ["", "", *"abcdefghijklmnopqrstuv"]])
def test_one_name_for_all_or_a_gap_is_no_repeat(names):
    assert notices({"Sample": names}) == {}
