"""Fits on Parquet files, streamed and loaded, against the same rows in memory."""

import os

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pcr_core
from pcr_service.errors import ConflictError
from pcr_service.files.layout import Layout
from pcr_service.files.parquet import read_batches, read_footers
from pcr_service.files.partitions import survey
from pcr_service.files.roots import find_files
from pcr_service.settings import Settings
from pcr_service.storage.opening import open_store
from pcr_service.tables.selection import ColumnChoice

FEATURES = list("abcd")
LOADED, STREAMED = 600, 12_000
either_way = pytest.mark.parametrize("n_rows", [LOADED, STREAMED], ids=["loaded", "streamed"])


def make_rows(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4)) * [5, 3, 2, 1] + 1e6
    rows = pd.DataFrame(X, columns=FEATURES)
    return rows.assign(y=X @ [1.0, -2.0, 0.5, 3.0] + rng.normal(size=n_rows))


def write(folder, rows, n_files=12, **options):
    folder.mkdir(exist_ok=True)
    size = len(rows) // n_files
    for number in range(n_files):
        part = rows[number * size : (number + 1) * size]
        part.to_parquet(folder / f"part-{number}.parquet", index=False, **options)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def client(serve, root):
    return serve(data_roots=[str(root)])


def fit(client, *paths, files=(), **options):
    files = {"paths": list(map(str, paths)), "targets": ["y"], **dict(files)}
    return client.post("/fit", json={"files": files, **options})


def assert_same(response, rows, features=FEATURES, **options):
    assert response.status_code == 201, response.text
    expected = pcr_core.fit(rows[features], rows["y"], pcr_core.FitSpec(**options))
    summary = response.json()
    assert (summary["n_samples"], summary["feature_names"]) == (len(rows), features)
    for name in ("coefficients", "cv_rmse", "cv_error"):
        if (values := getattr(expected, name)) is not None:
            np.testing.assert_allclose(summary["targets"]["y"][name], values[..., 0], rtol=1e-7)
    return summary


@either_way
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": {"kind": "ridge"}, "cv": {"scheme": "consecutive", "folds": 5}},
        {"method": {"kind": "pls"}, "scale": True},
    ],
)
def test_a_folder_gives_the_model_of_its_rows(client, root, n_rows, options):
    write(root, rows := make_rows(n_rows), row_group_size=300)
    (root / "_SUCCESS").touch()
    (root / ".part-0.parquet.crc").write_bytes(b"crc")
    write(root / "_temporary", rows, 1)
    rows[:0].astype(object).to_parquet(root / "empty.parquet")
    summary = assert_same(fit(client, root, root / "part-3.parquet", **options), rows, **options)
    assert client.get(f"/models/{summary['model_id']}/report").is_success


@either_way
def test_rows_without_a_target_are_left_out_and_counted(client, root, n_rows):
    rows, size = make_rows(n_rows), n_rows // 12
    rows.loc[size + 4 : 4 * size + 3, ["y", "a"]] = np.nan  # two whole files among them
    write(root, rows)
    notice = assert_same(fit(client, root), rows.dropna())["notices"][0]
    assert notice["code"] == "rows_without_target"
    assert f"{3 * size:,} of {n_rows:,}" in notice["message"]
    assert 'part-1.parquet", row 5' in notice["message"]


@either_way
def test_labels_are_no_features_and_types_and_order_may_differ(client, root, n_rows):
    rows = make_rows(n_rows).assign(d=np.arange(n_rows) % 7, hot=np.arange(n_rows) % 3 == 0)
    rows = rows.assign(id=np.arange(n_rows) * 3, name=[f"s{row}" for row in range(n_rows)])
    rows = rows.assign(time=pd.date_range("2020", periods=n_rows, freq="h"))
    write(root, rows, 2)
    later = rows[n_rows // 2 :].astype({"d": "float32"}).iloc[:, ::-1]
    later.to_parquet(root / "part-1.parquet", index=False)
    encoded = rows.rename(columns={"hot": "hot=true"})
    summary = assert_same(fit(client, root), encoded, [*FEATURES, "hot=true"])
    url = f"/models/{summary['model_id']}/predict-table"
    assert client.post(url, content=rows[:5].to_parquet()).is_success


@either_way
@pytest.mark.parametrize(("value", "code"), [(None, "missing_value"), (np.inf, "not_finite")])
def test_a_bad_cell_is_named_by_file_row_and_column(client, root, problem, n_rows, value, code):
    rows = make_rows(n_rows)
    rows.loc[n_rows // 12 * 10 + 41, "c"] = value
    write(root, rows, row_group_size=30)
    detail = problem(fit(client, root), 422, code)["detail"]
    assert 'part-10.parquet", row 42, column ("c")' in detail
    assert "dataset" not in detail
    assert client.get("/models").json()["models"] == []


@either_way
def test_no_target_at_all_is_refused(client, root, problem, n_rows):
    write(root, make_rows(n_rows).assign(y=np.nan))
    assert problem(fit(client, root), 422, "no_targets")["field"] == "files.targets"


@pytest.mark.parametrize("cells", ["12 kg", [1.0, 2.0]])
def test_a_column_that_holds_no_numbers_is_named(client, root, problem, cells):
    write(root, make_rows(LOADED).assign(e=[cells] * LOADED))
    detail = problem(fit(client, root), 422, "not_a_number")["detail"]
    assert 'part-0.parquet", row 1, column ("e")' in detail
    assert fit(client, root, files={"exclude": ["e"]}).status_code == 201


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows.drop(columns="c"), 'has no column "c"'),
        (lambda rows: rows.astype({"c": str}), 'string in "c"'),
        (lambda rows: rows.assign(e=1.0), 'also has "e"'),
    ],
)
def test_a_file_with_other_columns_is_named(client, root, problem, change, words):
    write(root, rows := make_rows(LOADED))
    change(rows[:9]).to_parquet(root / "stray.parquet")
    detail = problem(fit(client, root), 422, "schemas_differ")["detail"]
    assert "stray.parquet" in detail
    assert words in detail
    assert fit(client, root, files={"features": ["a", "b"]}).status_code == 201


@either_way
@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-20], lambda data: data[:200] + bytes(99) + data[299:], lambda _: b""],
    ids=["cut short", "inside a page", "empty"],
)
def test_a_damaged_file_is_named(client, root, problem, n_rows, damage):
    write(root, make_rows(n_rows), write_page_checksum=True)
    file = root / "part-7.parquet"
    file.write_bytes(damage(file.read_bytes()))
    assert "part-7.parquet" in problem(fit(client, root), 422, "unreadable_file")["detail"]


def test_other_outcomes_beside_a_spectrum_are_refused_as_in_a_dataset(client, root, problem):
    names = [*map(str, range(900, 930)), "water", "y"]
    write(root, pd.DataFrame(np.random.default_rng(0).normal(size=(24, 32)), columns=names), 2)
    assert "to files." in problem(fit(client, root), 422, "ambiguous_features")["detail"]
    chosen = fit(client, root, files={"features": [{"first": "900", "last": "929"}]})
    assert chosen.json()["feature_names"] == names[:30]
    problem(fit(client, root, files={"features": ["y"]}), 422, "target_is_feature")


def test_what_cannot_stream_is_loaded_and_fitted_as_a_dataset(client, root):
    rows = make_rows(STREAMED).assign(batch=np.arange(STREAMED) // 100, note="same")
    rows = rows.assign(site=np.where(rows.index < 9_000, "north", "south"))
    rows.loc[7, "a"] = np.nan
    write(root, rows)
    options = {
        "cv": {"scheme": "grouped", "groups": "batch"},
        "preprocessing": [{"step": "impute"}],
    }
    dataset = client.post("/datasets", content=rows.to_parquet()).json()["dataset_id"]
    expected = client.post("/fit", json={"dataset": {"id": dataset, "targets": ["y"]}, **options})
    summary = fit(client, root, **options).json()
    assert summary["feature_names"] == [*FEATURES, "site=south"]
    assert summary["targets"] == expected.json()["targets"]


def test_a_column_of_dates_is_known_as_one(client, root):
    days = pd.date_range("2020", periods=LOADED // 2).repeat(2)
    write(root, make_rows(LOADED).assign(day=days[::-1]))
    assert fit(client, root, method={"kind": "supervised"}).json()["notices"] == []
    [notice] = fit(client, root, cv={"scheme": "forward"}).json()["notices"]
    assert notice["code"] == "dates_out_of_order"


def test_long_serial_numbers_stay_apart_as_levels(client, root):
    write(root, make_rows(LOADED).assign(lot=2**60 + np.arange(LOADED) % 2))
    summary = fit(client, root, files={"factors": ["lot"]}).json()
    assert summary["feature_names"] == [*FEATURES, f"lot={2**60 + 1}"]


def test_what_can_neither_stream_nor_load_is_refused_by_name(serve, root, problem):
    n_rows = 3_000_000
    columns = {name: np.zeros(n_rows, np.int8) for name in [*FEATURES, "y"]}
    pq.write_table(pa.table(columns | {"site": pa.repeat("north", n_rows)}), root / "all.parquet")
    client = serve(data_roots=[str(root)], fit_memory_bytes=2**29)
    numbers = {"exclude": ["site"]}
    for response, name in [
        (fit(client, root, files=numbers, method={"kind": "kernel"}), "kernel"),
        (fit(client, root, files=numbers, cv={"scheme": "loo"}), "loo"),
        (fit(client, root), '"site"'),
    ]:
        detail = problem(response, 422, "cannot_stream")["detail"]
        assert name in detail
        assert "PCR_FIT_MEMORY_BYTES" in detail


def test_text_is_costed_by_its_bytes(root):
    def text_bytes(groups=None, **columns):
        write(root, make_rows(LOADED).assign(**columns), n_files=1)
        footers = read_footers(find_files([str(root)], [str(root)]))
        return Layout.choose(footers, ColumnChoice(targets=["y"]), groups).text_bytes

    sites, bare = ["north", "語語"] * (LOADED // 2), text_bytes()
    assert text_bytes(site=sites) == bare + 3 * (8 + 6)
    assert text_bytes("site", site=sites) == bare + 3 * (8 + 6) + 80
    assert text_bytes(name=[f"{row:語>203}" for row in range(LOADED)]) == 6 * (8 + 607)


def test_rows_without_labels_are_called_by_file_and_place(client, root, store):
    write(root, make_rows(LOADED), n_files=2, row_group_size=70)
    labels = open_store(Settings(store=store)).models.row_labels(
        fit(client, root).json()["model_id"]
    )
    assert [label.rpartition("part-")[2] for label in labels] == [
        f'{file}.parquet", row {row + 1}' for file in range(2) for row in range(LOADED // 2)
    ]


def test_files_take_the_place_of_other_data(client, root, problem, training):
    problem(fit(client, root, **training), 422, "invalid_request")
    problem(fit(client, root, dataset={"id": "1", "targets": ["y"]}), 422, "invalid_request")


def test_no_file_can_be_read_by_default(serve, root, problem):
    write(root, make_rows(LOADED))
    assert "PCR_DATA_ROOTS" in problem(fit(serve(), root), 403, "outside_data_roots")["detail"]


def test_nothing_outside_the_roots_is_read_or_hinted_at(client, root, tmp_path, problem):
    other = tmp_path / "data-private"
    (root / "nested").mkdir()
    (root / "nested" / "link").symlink_to(other)
    paths = [
        other,
        f"{root}/../{other.name}",
        f"{other}/../data/nested",
        root / "nested",
        root / "nested" / "link" / "part-0.parquet",
        f"{root}/\0",
        "data",
        f"file://{root}",
        tmp_path,
    ]

    def answers():
        return [problem(fit(client, path), 403, "outside_data_roots")["detail"] for path in paths]

    before_it_exists = answers()
    write(other, make_rows(LOADED))
    assert answers() == before_it_exists


def test_links_within_the_roots_are_followed_once(client, root):
    write(root / "v2", rows := make_rows(LOADED))
    (root / "latest").symlink_to(root / "v2")
    (root / "v2" / "loop").symlink_to(root)
    assert_same(fit(client, root / "latest", root / "v2"), rows)


def test_folders_that_cannot_be_read_as_they_are(client, root, problem):
    problem(fit(client, root), 422, "no_files")
    problem(fit(client, root / "*.parquet"), 422, "no_files")
    write(root, make_rows(LOADED))
    os.mkfifo(root / "pipe")
    problem(fit(client, root), 422, "unreadable_file")
    (root / "_delta_log").mkdir()
    problem(fit(client, root), 422, "versioned_table")


def test_an_iceberg_table_is_refused_but_its_files_may_be_named(client, root, problem):
    (root / "metadata").mkdir()
    (root / "data").mkdir()
    write(root / "data/site=north", make_rows(LOADED), 1)
    assert fit(client, root / "data").is_success
    (root / "metadata/00001-5f2f8166-244c-4eae-ac36-384ecdec81fc.metadata.json").write_text("{}")
    for folder in (root, root / "data", root / "data/site=north"):
        problem(fit(client, folder), 422, "versioned_table")
    assert fit(client, root / "data/site=north/part-0.parquet").is_success


@pytest.mark.parametrize("log", ["_delta_log", ".hoodie"])
def test_a_partition_of_a_versioned_table_is_refused(client, root, problem, log):
    (partition := root / "year=2026/site=north").mkdir(parents=True)
    write(partition, make_rows(LOADED), 1)
    assert fit(client, partition).json()["notices"] == []
    (root / log).mkdir()
    (root / log / "0.json").touch()
    assert log in problem(fit(client, partition), 422, "versioned_table")["detail"]


@either_way
def test_a_key_that_only_the_folders_hold_gets_a_notice(client, root, n_rows):
    rows = make_rows(n_rows).assign(site=np.repeat(["north", "south"], n_rows // 2), year=2026)
    rows.to_parquet(root, partition_cols=["year", "site"], index=False)
    notice = assert_same(fit(client, root), rows)["notices"][0]
    assert notice["code"] == "folder_keys_left_out"
    assert 'by "site",' in notice["message"]


@either_way
def test_a_job_with_too_many_components_is_refused_at_once(client, root, problem, n_rows):
    write(root, make_rows(n_rows))
    body = {"files": {"paths": [str(root)], "targets": ["y"]}, "n_components": 5}
    problem(client.post("/jobs", json=body), 422, "too_many_components")


def test_a_file_that_is_replaced_during_a_fit_is_noticed(root):
    write(root, make_rows(LOADED), 1)
    [footer] = read_footers(find_files([str(root)], [str(root)]))
    write(root, make_rows(LOADED + 1), 1)
    with pytest.raises(ConflictError, match=r"part-0\.parquet"):
        next(read_batches(footer.groups, FEATURES))


@pytest.mark.parametrize("n_files", [1, 300])
def test_blocks_are_alike_from_one_row_group_or_many_files(root, monkeypatch, n_files):
    monkeypatch.setattr("pcr_service.files.parquet._BATCH_CELLS", 5_000)
    monkeypatch.setattr("pcr_service.files.partitions.block_rows", lambda _: 1_000)
    write(root, rows := make_rows(STREAMED), n_files)
    footers = read_footers(find_files([str(root)], [str(root)]))
    groups = [group for footer in footers for group in footer.groups]
    partitions = survey(groups, FEATURES, ["y"], pcr_core.streaming.run_in_threads)
    blocks = [np.hstack(block) for partition in partitions for block in partition.blocks()]
    assert 12 <= len(blocks) <= 24
    assert max(map(len, blocks)) <= 1_000
    np.testing.assert_array_equal(np.vstack(blocks), rows)


@pytest.mark.parametrize(
    "setting", [{"data_roots": "data"}, {"data_roots": "gs://a"}, {"dask_scheduler": "http://a"}]
)
def test_a_mistaken_setting_is_refused(setting):
    with pytest.raises(ValueError, match="must be"):
        Settings(**setting)


def test_a_model_of_loaded_files_knows_its_levels(client, root, problem):
    rows = make_rows(60).assign(site=["north", "south"] * 30)
    write(root / "sites", rows, n_files=2)
    model_id = fit(client, root / "sites").json()["model_id"]
    table = rows[:1].assign(site="west").to_csv(index=False)
    answer = client.post(f"/models/{model_id}/predict-table", content=table)
    assert "west" in problem(answer, 422)["detail"]
