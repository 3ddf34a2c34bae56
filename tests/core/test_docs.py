import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_python_guide_runs_as_written():
    names = {}
    for code in re.findall(
        r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.DOTALL
    ):
        exec(code, names)  # noqa: S102
    assert names["model"].n_components == 3
