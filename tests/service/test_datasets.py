"""From an uploaded file to a model, and from files to predictions."""

import csv
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pcr_service.settings import Settings
from pcr_service.storage.opening import open_store
from pcr_service.tables.features import read_features
from pcr_service.tables.options import Limits, ReadOptions
from pcr_service.tables.reading import read_table

RNG = np.random.default_rng(0)
X = RNG.normal(size=(24, 2)).round(3)
LEAGUES, SITES = ["A", "N"] * 12, ["EU", "NA", "SA"] * 8
ENCODED = np.c_[X, np.array(LEAGUES) == "N", np.array(SITES)[:, None] == ["EU", "NA", "SA"]]
Y = (ENCODED @ [2, -1, 3, 0, 1, 2] + RNG.normal(scale=0.1, size=24)).round(3)
FEATURES = ["a", "b", "League=N", "site=EU", "site=NA", "site=SA"]
LABELS = [f"s{row}" for row in range(24)]
COLUMNS = {"name": LABELS, "a": X[:, 0], "b": X[:, 1], "League": LEAGUES, "site": SITES, "fat": Y}


def as_csv(columns=COLUMNS, **cells):
    """`a=(3, "x")` puts x in column a of sample 3, which is row 5 of the file."""
    columns = {name: list(values) for name, values in columns.items()}
    for name, (row, cell) in cells.items():
        columns[name][row] = cell
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def rows_of(response):
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


@pytest.fixture
def upload(client):
    def upload(content, **options):
        response = client.post("/datasets", content=content, params=options)
        assert response.status_code == 201, response.text
        return response.json()["dataset_id"]

    return upload


@pytest.fixture
def fit_file(client, upload):
    def fit_file(content=None, choice=None, **options):
        dataset = {"id": upload(content or as_csv()), "targets": ["fat"], **(choice or {})}
        return client.post("/fit", json={"dataset": dataset, **options})

    return fit_file


@pytest.fixture
def model_id(fit_file):
    return fit_file().json()["model_id"]


@pytest.fixture
def from_json(client):
    body = {"X": ENCODED.tolist(), "feature_names": FEATURES, "targets": {"fat": Y.tolist()}}
    return client.post("/fit", json=body).json()


def test_a_dataset_is_described_listed_and_deleted(client, upload, store, problem):
    older, dataset_id = upload(as_csv()), upload(as_csv(COLUMNS | {"by": ["me"] * 24}, a=(3, "NA")))
    summary = client.get(f"/datasets/{dataset_id}").json()
    assert summary["n_rows"] == 24
    assert [tuple(column.values()) for column in summary["columns"]] == [
        ("name", "text", "label", 0),
        ("a", "number", "feature", 1),
        ("b", "number", "feature", 0),
        ("League", "text", "factor", 0),
        ("site", "text", "factor", 0),
        ("fat", "number", "feature", 0),
        ("by", "text", "unused", 0),
    ]
    assert pq.read_table(store / f"datasets/{dataset_id}.parquet")["fat"].to_pylist() == list(Y)

    first = client.get("/datasets", params={"limit": 1}).json()
    second = client.get("/datasets", params={"cursor": first["next_cursor"]}).json()
    listed = [entry["dataset_id"] for entry in first["datasets"] + second["datasets"]]
    assert listed == [dataset_id, older]

    assert client.delete(f"/datasets/{dataset_id}").status_code == 204
    problem(client.get(f"/datasets/{dataset_id}"), 404, "dataset_not_found")
    assert not list(store.rglob(f"{dataset_id}*"))


def test_the_layout_is_as_documented(fit_file, store):
    summary = fit_file().json()
    for item, files in {
        "dataset_id": {"datasets.parquet", "dataset-summaries.jsonl", "dataset-catalog.jsonl"},
        "model_id": {"models.joblib"}
        | {f"{name}.jsonl" for name in ("summaries", "catalog", "encodings", "row-labels")},
    }.items():
        assert {p.parent.name + p.suffix for p in store.rglob(f"{summary[item]}*")} == files


def test_a_refused_upload_stores_nothing(serve, store, problem):
    client = serve(max_table_cells=100)
    problem(client.post("/datasets", content=as_csv()), 413, "table_too_large")
    problem(client.post("/datasets", content="a,a\n1,2\n"), 422, "repeated_name")
    for query in ("shet=1", "drop_rows=0", "drop_rows=3-2"):
        problem(client.post(f"/datasets?{query}", content="a\n1\n"), 422, "invalid_request")
    assert [path.name for path in store.iterdir()] == ["signing.key"]


@pytest.fixture(params=["narrow", "wide"])
def _either_layout(request, monkeypatch):
    if request.param == "wide":
        monkeypatch.setattr("pcr_service.storage.datasets._MOST_SEPARATE_COLUMNS", 3)


@pytest.mark.usefixtures("_either_layout")
def test_a_stored_table_is_the_one_that_was_read(upload, store):
    columns = {"ID": range(24), **COLUMNS, "lot": ["007", "8"] * 12, "none": [""] * 24}
    content = as_csv(columns, a=(3, "NA"), b=(5, "oops")).encode()
    read, _ = read_table(content, ReadOptions(), Limits(1000, 1000))
    loaded = open_store(Settings(store=store)).datasets.load(upload(content))

    for field in ("names", "types", "text", "first_words", "labels"):
        assert getattr(loaded, field) == getattr(read, field)
    is_number = np.equal(read.types, "number")
    np.testing.assert_array_equal(loaded.numbers[is_number], read.numbers[is_number])
    assert loaded.cell(23, 8) == 'row 25, column 9 ("none")'


@pytest.mark.usefixtures("_either_layout")
def test_a_damaged_dataset_is_noticed(serve, upload, store, problem):
    path = store / "datasets" / f"{upload(as_csv())}.parquet"
    path.write_bytes(path.read_bytes().replace(Y[5].tobytes(), bytes(8)))
    body = {"dataset": {"id": path.stem, "targets": ["fat"]}}
    problem(serve().post("/fit", json=body), 500, "dataset_damaged")


def test_the_datasets_used_last_stay_in_memory(upload, store):
    first, second, third = (upload(as_csv()) for _ in range(3))
    size = open_store(Settings(store=store)).datasets.load(first).nbytes
    datasets = open_store(Settings(store=store, dataset_cache_bytes=2 * size)).datasets
    tables = {each: datasets.load(each) for each in (first, second, first, third)}

    assert datasets.load(first) is tables[first]
    assert datasets.load(second) is not tables[second]


def test_a_dataset_in_memory_gives_the_model_that_a_loaded_one_does(serve, client, upload):
    body = {"dataset": {"id": upload(as_csv()), "targets": ["fat"]}}
    kept, loaded = (
        c.post("/fit", json=body).json() for c in (client, serve(dataset_cache_bytes=0))
    )
    assert kept["targets"] == loaded["targets"]


def test_a_dataset_that_another_server_deleted_is_gone(serve, client, upload, problem):
    dataset_id = upload(as_csv())
    assert serve().delete(f"/datasets/{dataset_id}").status_code == 204
    body = {"dataset": {"id": dataset_id, "targets": ["fat"]}}
    problem(client.post("/fit", json=body), 404, "dataset_not_found")


def test_a_file_gives_the_model_that_json_does(fit_file, from_json):
    summary = fit_file().json()
    assert summary["feature_names"] == FEATURES
    assert summary["targets"] == from_json["targets"]
    assert [notice["code"] for notice in summary["notices"]] == ["level_or_missing"]


def test_either_model_predicts_either_input(client, upload, fit_file, from_json):
    from_file = fit_file().json()
    client.delete(f"/datasets/{from_file['dataset_id']}")
    columns = COLUMNS | {"League=N": ENCODED[:, 2]}
    shuffled = as_csv({name.upper(): columns[name] for name in reversed(columns)})
    answers = []
    for model_id in (from_file["model_id"], from_json["model_id"]):
        inline = {"model_id": model_id, "X": ENCODED.tolist(), "feature_names": FEATURES}
        answers.append(client.post("/predict", json=inline).json()["predictions"]["fat"])
        stored = {"model_id": model_id, "dataset": {"id": upload(shuffled)}}
        answer = client.post("/predict", json=stored).json()
        rows = rows_of(client.post(f"/models/{model_id}/predict-table", content=shuffled))
        assert answer["row_labels"] == [row["NAME"] for row in rows] == LABELS
        answers += [answer["predictions"]["fat"], [float(row["fat"]) for row in rows]]
    np.testing.assert_allclose(answers, [answers[0]] * 6, atol=1e-12)
    np.testing.assert_allclose(answers[0], Y, atol=0.4)


def test_one_row_is_read_by_the_models_types(client, fit_file):
    model_id = fit_file(as_csv(COLUMNS | {"League": ["01", "x"] * 12}), {"factors": ["League"]})
    route = f"/models/{model_id.json()['model_id']}/predict-table"
    [row] = rows_of(client.post(route, content="a,b,League,site\n1,0,1,NA\n"))
    assert list(row) == ["fat"]
    assert float(row["fat"]) == pytest.approx(3, abs=0.2)


@pytest.fixture
def predict_both_ways(client, upload):
    """The labels and predictions for a file, which must be the same once it is a dataset."""

    def predict_both_ways(summary, content):
        model_id = summary["model_id"]
        rows = rows_of(client.post(f"/models/{model_id}/predict-table", content=content))
        body = {"model_id": model_id, "dataset": {"id": upload(content)}}
        stored = client.post("/predict", json=body).raise_for_status().json()
        assert stored["predictions"]["fat"] == [float(row["fat"]) for row in rows]
        assert stored.get("row_labels", []) == [row["flask"] for row in rows if "flask" in row]
        return stored.get("row_labels"), stored["predictions"]["fat"]

    return predict_both_ways


@pytest.mark.parametrize(
    "lots",
    [["1.1", "1.10", "x"], ["1.1", "1.10", "2"], ["7", "007", "2"], [2**60, 2**60 + 1, 2]],
    ids=str,
)
def test_digits_keep_their_spelling_as_labels_and_levels(fit_file, predict_both_ways, lots):
    columns = {"flask": LABELS, "a": X[:, 0], "lot": lots * 8, "fat": X[:, 0] + [0, 5, 9] * 8}
    summary = fit_file(as_csv(columns), {"factors": ["lot"]}).json()
    assert set(summary["feature_names"]) == {"a", *(f"lot={lot}" for lot in lots)}
    answer = predict_both_ways(summary, f"flask,a,lot\n007,0,{lots[1]}\n")
    assert answer == (["007"], [pytest.approx(5)])


def test_levels_of_one_value_get_a_notice_and_are_separate_groups(fit_file):
    content = as_csv({"a": X[:, 0], "lot": ["1.1", "1.10"] * 12, "fat": Y})
    notice = fit_file(content, {"factors": ["lot"]}).json()["notices"][0]
    assert notice["code"] == "levels_of_one_value"
    assert '"1.1", "1.10"' in notice["message"]
    by_name = fit_file(content, cv={"scheme": "grouped", "groups": "lot"}).json()
    groups = {"scheme": "grouped", "groups": [0, 1] * 12}
    assert (
        by_name["targets"] == fit_file(content, {"exclude": ["lot"]}, cv=groups).json()["targets"]
    )


def test_a_numbers_form_does_not_change_its_level(fit_file, predict_both_ways):
    clean = as_csv({"a": X[:, 0], "dose": ["1.5", "2.25", "3"] * 8, "fat": Y}, dose=(4, ""))
    padded = clean.replace(",1.5,", ",1.50,").replace(",,", ",NA,")
    options = {"choice": {"factors": ["dose"]}, "preprocessing": [{"step": "impute"}]}
    first, second = (fit_file(content, **options).json() for content in (clean, padded))
    assert second["feature_names"] == ["a", "dose=1.5", "dose=2.25", "dose=3"]
    assert predict_both_ways(first, clean) == predict_both_ways(second, padded)


def test_a_model_of_json_takes_only_the_levels_that_it_names(client, from_json, problem):
    route = f"/models/{from_json['model_id']}/predict-table"
    named = rows_of(client.post(route, content="a,b,League,site\n1,0,N,EU\n"))
    assert named == rows_of(client.post(route, content="a,b,League=N,site\n1,0,1,EU\n"))
    refusal = client.post(route, content="a,b,League,site\n1,0,N,EU\n1,0,M,EU\n")
    detail = problem(refusal, 422, "unknown_level")["detail"]
    assert '"M" at row 3' in detail
    assert '"League=N" as columns of 0 and 1' in detail


def test_faults_in_extra_columns_do_not_stop_a_prediction(client, model_id):
    route = f"/models/{model_id}/predict-table"
    plain = "a,b,League,site\n2,0,N,EU\n1,0,N,EU\n"
    extra = "a,b,League,site,n,n,n\n2,0,N,EU,x,x,x\n1,0,N,EU,4,4,4\n"
    expected, got = (rows_of(client.post(route, content=each)) for each in (plain, extra))
    assert [row["fat"] for row in got] == [row["fat"] for row in expected]


def test_numbers_taken_for_labels_get_a_notice(fit_file):
    content = as_csv({"dose": range(24), "a": X[:, 0], "fat": X[:, 0]})
    assert '"dose"' in fit_file(content).json()["notices"][0]["message"]
    assert fit_file(content, {"features": ["dose", "a"]}).json()["feature_names"] == ["dose", "a"]


@pytest.mark.parametrize(
    ("choice", "features"),
    [
        ({"features": ["b", "a"]}, ["b", "a"]),
        ({"features": [{"first": "b", "last": "fat"}], "exclude": ["site"]}, ["b", "League=N"]),
        ({"exclude": [{"first": "League", "last": "site"}]}, ["a", "b"]),
    ],
)
def test_choosing_features(fit_file, choice, features):
    assert fit_file(choice=choice).json()["feature_names"] == features


def test_other_numbers_beside_a_spectrum_are_ambiguous(fit_file, problem):
    spectrum = {f"{900 + 2 * n} nm": RNG.normal(size=24) for n in range(20)}
    content = as_csv(spectrum | {"protein": X[:, 0], "fat": Y})

    detail = problem(fit_file(content), 422, "ambiguous_features")["detail"]

    assert '"protein"' in detail
    assert '[{"first": "900 nm", "last": "938 nm"}]' in detail
    assert len(fit_file(content, {"exclude": []}).json()["feature_names"]) == 21
    assert fit_file(as_csv(spectrum | {"fat": Y})).json()["feature_names"] == list(spectrum)


def test_rows_without_a_target_leave_with_their_labels_and_groups(fit_file, from_json, store):
    content, groups = as_csv(fat=(1, "NA"), name=(2, "")), {"scheme": "grouped", "groups": "site"}
    by_name = fit_file(content, cv=groups).json()
    by_list = fit_file(content, {"exclude": ["site"]}, cv=groups | {"groups": SITES}).json()

    assert by_name["n_samples"] == 23
    assert by_name["feature_names"] == FEATURES[:3]
    assert by_name["targets"] == by_list["targets"]
    assert "1 of 24 rows" in by_name["notices"][0]["message"]
    models = open_store(Settings(store=store)).models
    assert models.row_labels(by_name["model_id"]) == ["s0", "row 4", *LABELS[3:]]
    assert models.row_labels(from_json["model_id"]) is None


@pytest.mark.parametrize("label", ['5" pipe', "C:\\new", "bell\a", "Zoë 😀", "a\u200bb"])
def test_a_row_label_is_stored_as_it_was_written(fit_file, store, label):
    model_id = fit_file(as_csv(name=(1, label))).json()["model_id"]
    models = open_store(Settings(store=store)).models
    assert models.row_labels(model_id) == ["s0", label, *LABELS[2:]]


def test_rows_without_labels_are_called_by_their_places(fit_file, store):
    model_id = fit_file(as_csv({"a": X[:, 0], "fat": Y}, fat=(0, ""))).json()["model_id"]
    models = open_store(Settings(store=store)).models
    assert models.row_labels(model_id) == [f"row {row}" for row in range(3, 26)]


@pytest.mark.parametrize(
    ("cells", "choice", "code", "words"),
    [
        ({"a": (3, "oops")}, {}, "not_a_number", 'row 5, column 2 ("a"), got "oops"'),
        ({"a": (3, '"-0,25"')}, {}, "not_a_number", '"-0,25". The file was read with the other'),
        ({"fat": (3, "<0.1")}, {}, "not_a_number", 'row 5, column 6 ("fat")'),
        ({"b": (3, ""), "fat": (0, "")}, {}, "missing_value", 'row 5, column 3 ("b")'),
        ({"site": (3, "")}, {}, "missing_value", 'row 5, column 5 ("site")'),
        ({"b": (3, "inf")}, {}, "not_finite", "row 5"),
        ({"b": (3, "1e200"), "fat": (0, "")}, {}, "number_out_of_range", "row 5 of the file"),
        ({"name": (3, "s0")}, {}, "too_many_levels", '"exclude": ["name"]'),
        ({}, {"targets": ["fit"]}, "unknown_column", '"fit"'),
        ({}, {"targets": ["s3"]}, "unknown_column", "?features_in=rows"),
        ({}, {"features": ["a", "a"]}, "repeated_name", '"a"'),
        ({}, {"targets": ["fat", "fat"]}, "repeated_name", '"fat"'),
        ({}, {"features": ["a", "fat"]}, "target_is_feature", '"fat"'),
        ({}, {"exclude": [{"first": "a", "last": "site"}]}, "no_features", "features"),
        ({}, {"features": [{"first": "a"}]}, "invalid_request", "last"),
    ],
)
def test_refused_fits(client, fit_file, problem, cells, choice, code, words):
    assert words in problem(fit_file(as_csv(**cells), choice), 422, code)["detail"]
    assert client.get("/models").json()["models"] == []


def test_a_column_with_units_is_not_blamed_on_one_cell(fit_file, problem):
    content = as_csv(COLUMNS | {"a": [f"{value}%" for value in X[:, 0]]})
    assert "take off any unit" in problem(fit_file(content), 422, "not_a_number")["detail"]


@pytest.mark.parametrize("step", ["snv", "msc", "savitzky_golay"])
def test_a_factor_is_no_part_of_a_spectrum(fit_file, problem, step):
    spectra = dict(enumerate(np.random.default_rng(0).random((12, 24)) + np.c_[:12]))
    content = as_csv(spectra | {"League": LEAGUES, "fat": Y})
    refusal = problem(fit_file(content, preprocessing=[{"step": step}]), 422, "factor_in_spectrum")
    assert '"exclude": ["League"]' in refusal["detail"]
    assert fit_file(content, {"exclude": ["League"]}, preprocessing=[{"step": step}]).is_success
    assert fit_file(content, preprocessing=[{"step": "impute"}]).is_success


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (as_csv(site=(3, "AF")), "unknown_level", '"AF" at row 5'),
        (as_csv(site=(3, "Na")), "unknown_level", '"Na" at row 5'),
        (as_csv(League=(3, "B")), "unknown_level", '"A", "N"'),
        ("a,b,site\n1,2,EU\n", "missing_feature", 'lacks "League"'),
    ],
    ids=["level", "level in another case", "level of two", "column"],
)
def test_refused_predictions(client, model_id, problem, content, code, words):
    response = client.post(f"/models/{model_id}/predict-table", content=content)
    assert words in problem(response, 422, code)["detail"]


def test_impute_admits_gaps_in_files_and_nulls_in_json(client, fit_file):
    impute = {"preprocessing": [{"step": "impute"}]}
    rows = ENCODED.tolist()
    rows[3][0], rows[5][3:] = None, [None] * 3
    body = {"X": rows, "targets": {"fat": Y.tolist()}, **impute}

    summary = fit_file(as_csv(a=(3, ""), site=(5, "")), **impute).json()

    assert summary["targets"] == client.post("/fit", json=body).json()["targets"]
    answer = client.post("/predict", json={"model_id": summary["model_id"], "X": [[None] * 6]})
    assert answer.json()["predictions"]["fat"] == pytest.approx([Y.mean()])


def test_intervals_distances_and_scores_agree_between_routes(client, model_id):
    body = {"model_id": model_id, "X": [[0, 0, 1, 1, 0, 0], [50, 0, 1, 1, 0, 0]], "interval": 0.9}
    answer = client.post("/predict", json=body | {"include": ["distances", "scores"]}).json()
    route = f"/models/{model_id}/predict-table?interval=0.9&include=distances,scores"
    near, far = rows_of(client.post(route, content="a,b,League,site\n0,0,N,EU\n50,0,N,EU\n"))

    assert answer["lower"]["fat"][0] < answer["predictions"]["fat"][0] < answer["upper"]["fat"][0]
    assert answer["interval_kind"] == near["interval_kind"] == "held_out"
    assert (answer["distances"]["outside"], near["outside"], far["outside"]) == (
        [1],
        "False",
        "True",
    )
    assert float(far["fat_upper"]) == pytest.approx(answer["upper"]["fat"][1])
    assert float(far["t2"]) == pytest.approx(answer["distances"]["t2"][1])
    assert float(far["score_1"]) == pytest.approx(answer["scores"][1][0])


def test_an_interval_beyond_the_data_is_refused(client, model_id, problem):
    route = f"/models/{model_id}/predict-table?interval=0.99"
    assert "0.96" in problem(client.post(route, content=as_csv()), 422)["detail"]


def test_labels_stay_text_in_every_format(client, model_id):
    route, content = f"/models/{model_id}/predict-table", as_csv(name=(0, "=1+é"))
    assert rows_of(client.post(route, content=content))[0]["name"] == "'=1+é"
    for media_type, read in {
        "application/vnd.apache.parquet": pq.read_table,
        "application/vnd.apache.arrow.file": lambda file: pa.ipc.open_file(file).read_all(),
        "application/vnd.apache.arrow.stream": lambda file: pa.ipc.open_stream(file).read_all(),
    }.items():
        accept = {"Accept": f"text/csv;q=0.5, {media_type}"}
        response = client.post(route, content=content, headers=accept)
        assert response.headers["content-type"] == media_type
        assert read(pa.BufferReader(response.content))["name"].to_pylist() == ["=1+é", *LABELS[1:]]


def test_a_csv_answer_quotes_what_it_must_and_loses_no_digit(client, fit_file):
    target, labels = '-fat, "raw"', ['a,"b"', *LABELS[1:]]
    frame = pd.DataFrame(COLUMNS | {"name": labels}).rename(columns={"fat": target})
    content = frame.to_csv(index=False)
    route = f"/models/{fit_file(content, {'targets': [target]}).json()['model_id']}/predict-table"
    rows = rows_of(client.post(route, content=content))
    typed = client.post(
        route, content=content, headers={"Accept": "application/vnd.apache.parquet"}
    )
    assert [row["name"] for row in rows] == labels
    expected = pq.read_table(pa.BufferReader(typed.content))[target].to_pylist()
    assert [float(row[f"'{target}"]) for row in rows] == expected


def test_features_are_gathered_across_tiles(monkeypatch):
    monkeypatch.setattr("pcr_core.linalg.arrays._CACHED_VALUES", 12)
    monkeypatch.setattr("pcr_service.tables.features._TILE_COLUMNS", 4)
    content = as_csv(dict(zip("abcdef", ENCODED.T, strict=True))).encode()
    table, _ = read_table(content, ReadOptions(), Limits(1000, 1000))
    rows = np.array([1, 2, 5, 6, 7, 11, 20, 23])
    gathered = read_features(table, rows, list("fbcea"), {}, allow_missing=False)
    np.testing.assert_array_equal(gathered, ENCODED[rows][:, [5, 1, 2, 4, 0]])


def test_evaluating_on_json_and_on_a_dataset(client, upload, model_id):
    route, rows = f"/models/{model_id}/evaluate", ENCODED[1:].tolist()
    predicted = client.post("/predict", json={"model_id": model_id, "X": rows}).json()
    errors = predicted["predictions"]["fat"] - Y[1:]

    inline = client.post(route, json={"X": rows, "y": Y[1:].tolist()}).json()
    stored = client.post(route, json={"dataset": {"id": upload(as_csv(fat=(0, "")))}}).json()

    assert inline["targets"]["fat"]["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert stored["targets"]["fat"] == pytest.approx(inline["targets"]["fat"])
    assert (stored["n_samples"], stored["notices"][0]["code"]) == (23, "rows_without_target")


def test_a_dataset_and_x_are_not_sent_together(client, upload, model_id, problem):
    body = {"model_id": model_id, "X": [[1]], "dataset": {"id": upload(as_csv())}}
    assert "place of X" in problem(client.post("/predict", json=body), 422)["detail"]
