"""The examples and the manual's callers type-check against the generated clients, and run."""

import re
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PYTHON, TYPESCRIPT = ROOT / "openapi" / "python", ROOT / "openapi" / "typescript"
CALIBRATION, NEW = (ROOT / "examples" / f"flour-{part}.csv" for part in ("calibration", "new"))
MANUAL = (ROOT / "docs" / "clients.md").read_text(encoding="utf-8")

METHODS = [
    {"kind": "linear"},
    {"kind": "supervised", "score": "moderated_t"},
    {"kind": "kernel", "kernel": "poly", "degree": 2},
    {"kind": "ridge"},
    {"kind": "pls"},
    {"kind": "simple"},
]


@pytest.fixture
def python(run, tmp_path):
    def check_and_run(source, *arguments, package=PYTHON / "pcr-service-client"):
        (tmp_path / "caller.py").write_text(source, encoding="utf-8")
        check = ["--strict", "--python-executable", PYTHON / ".venv" / "bin" / "python"]
        run(sys.executable, "-m", "mypy", *check, "caller.py", PYTHONPATH=package)
        return run("python", "caller.py", *arguments, PYTHONPATH=package)

    return check_and_run


@pytest.fixture
def typescript(run, tmp_path):
    for name in ("package.json", "tsconfig.json", "pcr-service.d.ts"):
        shutil.copy(TYPESCRIPT / name, tmp_path)
    (tmp_path / "node_modules").symlink_to(TYPESCRIPT / "node_modules")

    def check_and_run(source, *arguments):
        (tmp_path / "example.ts").write_text(source, encoding="utf-8")
        return run("npm", "run", "--silent", "example", "--", *arguments)

    return check_and_run


def _callers_in_manual(language, url):
    blocks = re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)
    return "".join(blocks).replace("http://127.0.0.1:8000", url)


@pytest.mark.parametrize("example", [PYTHON / "example.py", TYPESCRIPT / "example.ts"])
def test_the_example_gets_what_plain_http_gets(request, client, example):
    check_and_run = request.getfixturevalue(example.parent.name)

    output = check_and_run(example.read_text(encoding="utf-8"), CALIBRATION, NEW)

    calibration, new = (
        {"id": client.post("/datasets", content=path.read_bytes()).json()["dataset_id"]}
        for path in (CALIBRATION, NEW)
    )
    fit = {"dataset": calibration | {"targets": ["Protein"]}, "cv": {"scheme": "kfold", "folds": 5}}
    expected = []
    for method in METHODS:
        model_id = client.post("/fit", json=fit | {"method": method}).json()["model_id"]
        answer = client.post("/predict", json={"model_id": model_id, "dataset": new}).json()
        expected.append(f"{method['kind']}: {answer['predictions']['Protein'][0]:.4f}")
    assert output.splitlines() == [*expected, "422 unknown_column in dataset.targets"]


@pytest.mark.parametrize("language", ["python", "typescript"])
def test_the_manuals_caller_runs_as_written(request, url, language):
    output = request.getfixturevalue(language)(_callers_in_manual(language, url))

    assert float(output) == pytest.approx(9)


def test_the_live_document_needs_no_settings(run, python, url):
    run("openapi-python-client", "generate", "--url", f"{url}/openapi.json", "--fail-on-warning")

    output = python(_callers_in_manual("python", url), package="pcr-service-client")

    assert float(output) == pytest.approx(9)


def test_the_typescript_generator_has_no_warnings(run):
    assert run("node", TYPESCRIPT / "generate.js") == ""


def test_no_python_class_has_an_invented_name():
    models = PYTHON / "pcr-service-client" / "pcr_service_client" / "models"
    names = [module.stem for module in models.glob("*.py")]

    assert "fit_request" in names
    assert [name for name in names if re.search(r"_(type_\d+|item|body)$", name)] == []
