"""The tutorial's commands run as written, and give the numbers that it quotes."""

import csv
import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")


def test_the_tutorial_runs_as_written(client, tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL))
    script = script.replace("127.0.0.1:8000", client.base_url.netloc.decode())
    (tmp_path / "examples").symlink_to(ROOT / "examples")

    output = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path)

    model = json.loads((tmp_path / "model.json").read_bytes())
    error = model["targets"]["Protein"]["cv_error"]
    assert f"keeps {model['n_components']} components, with an error of {error:.3f}" in TUTORIAL
    assert ">F-023</text>" in (tmp_path / "report.html").read_text(encoding="utf-8")
    accuracy = json.loads(output)["targets"]["Protein"]
    assert "`rmse` is {rmse:.3f} and `bias` is {bias:.3f}".format(**accuracy) in TUTORIAL

    headings, *quoted = (
        line.split(" | ")
        for line in re.findall(r"^\| ((?:Sample|F-).*) \|$", TUTORIAL, re.MULTILINE)
    )
    predictions = csv.DictReader((tmp_path / "predictions.csv").read_text().splitlines())
    for (sample, *numbers, outside), row in zip(quoted, predictions, strict=True):
        assert (sample, outside) == (row["Sample"], row["outside"])
        for heading, number in zip(headings[1:-1], numbers, strict=True):
            last_digit = 10.0 ** -len(number.partition(".")[2])
            assert float(row[heading]) == pytest.approx(float(number), abs=last_digit)
