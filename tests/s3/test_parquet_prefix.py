"""Fits on Parquet objects under an S3 prefix."""

import secrets

import numpy as np
import pandas as pd
import pytest

import pcr_core
from pcr_service.errors import ConflictError
from pcr_service.files.parquet import read_batches, read_footers
from pcr_service.files.roots import find_files
from pcr_service.storage.s3 import open_s3


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 4)) * [5, 3, 2, 1]
    return pd.DataFrame(X, columns=list("abcd")).assign(y=X.sum(1) + rng.normal(size=len(X)))


@pytest.fixture
def root(seaweed, rows):  # noqa: ARG001 - the bucket must be there
    url = f"s3://models/{secrets.token_hex(4)}/lake"
    lake = open_s3(url)
    for part in range(12):
        data = rows[1_000 * part : 1_000 * (part + 1)].to_parquet(index=False, row_group_size=400)
        lake.put(f"runs/day={part}/rows 100%.parquet", data)
    lake.put("runs/_SUCCESS", b"done")
    lake.put("runs/_temporary/0/part-0.parquet", data)
    lake.put("runs-old/part-0.parquet", data)
    open_s3(f"{url}-private").put("part-0.parquet", data)
    return url


@pytest.fixture
def start(launch, eventually, root, tmp_path):
    """Starts a service that may read `root`, and returns a function that fits on a path."""

    def start(**environment):
        replica = launch(PCR_DATA_ROOTS=root, PCR_STORE=str(tmp_path / "store"), **environment)
        eventually(replica.answers)
        return lambda path: replica.client.post(
            "/fit", json={"files": {"paths": [path], "targets": ["y"]}}
        )

    return start


def test_a_prefix_streams_and_nothing_beside_it_is_read(start, root, rows):
    fit = start()
    result = fit(f"{root}/runs").raise_for_status().json()["targets"]["y"]
    expected = pcr_core.fit(rows.drop(columns="y"), rows["y"])
    np.testing.assert_allclose(result["coefficients"], expected.coefficients[:, 0], rtol=1e-10)
    np.testing.assert_allclose(result["cv_rmse"], expected.cv_rmse[:, 0], rtol=1e-10)

    assert fit(f"{root}/runs-old/part-0.parquet").json()["n_samples"] == 1_000
    assert fit(f"{root}/run").json()["code"] == "no_files"
    for path in (f"{root}-private", f"{root}/../lake-private", "s3://models", "s3://other/lake"):
        assert fit(path).json()["code"] == "outside_data_roots"

    open_s3(root).put("runs/day=3/notes.txt", b"not a table at all")
    refusal = fit(f"{root}/runs/").json()
    assert refusal["code"] == "unreadable_file"
    assert "day=3/notes.txt" in refusal["detail"]


def test_a_wrong_key_and_an_outage_are_told_apart(start, root, seaweed):
    refused = start(AWS_SECRET_ACCESS_KEY=secrets.token_hex(16))(root)
    assert (refused.status_code, refused.json()["code"]) == (422, "unreadable_file")

    fit = start()
    seaweed.kill()
    try:
        outage = fit(root)
    finally:
        seaweed.start()
    assert (outage.status_code, outage.json()["code"]) == (503, "files_unavailable")
    assert seaweed.endpoint not in refused.text + outage.text


def test_an_object_that_is_replaced_during_a_fit_is_noticed(root, rows):
    [footer] = read_footers(find_files([f"{root}/runs-old"], [root]))
    open_s3(root).put("runs-old/part-0.parquet", rows.to_parquet())
    with pytest.raises(ConflictError, match=r"part-0\.parquet"):
        next(read_batches(footer.groups, ["y"]))


def test_an_iceberg_table_is_refused_but_its_files_may_be_named(start, root, rows):
    table = open_s3(f"{root}/table")
    table.put("data/part-0.parquet", rows[:100].to_parquet(index=False))
    table.put("metadata/v1.metadata.json", b"{}")
    fit = start()
    for folder in ("table", "table/data/"):
        assert fit(f"{root}/{folder}").json()["code"] == "versioned_table"
    assert fit(f"{root}/table/data/part-0.parquet").is_success
