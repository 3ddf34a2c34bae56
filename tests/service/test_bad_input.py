"""Bad input gets a short problem document that names cause and place, and stores nothing."""

import json

import pytest

X = [[1, 2], [3, 5], [4, 4], [7, 1]]
Y = [1, 2, 3, 5]
NOT_NUMBERS = ["NaN", "Infinity", "-Infinity", "1e999", "9" * 400, "null", "true", '"1.5"', "[1]"]


@pytest.fixture
def client(shared_client):
    return shared_client


@pytest.fixture
def refused_fit(client, shared_store, problem):
    def refused_fit(content, status=422, code=None):
        files = set(shared_store.rglob("*"))
        document = problem(client.post("/fit", content=content), status, code)
        assert set(shared_store.rglob("*")) == files
        return document

    return refused_fit


def with_literal(body, literal):
    return json.dumps(body).replace('"?"', literal)


@pytest.mark.parametrize("literal", NOT_NUMBERS, ids=lambda literal: literal[:9])
class TestCellThatIsNoFiniteNumber:
    def test_in_features(self, refused_fit, literal):
        body = {"X": [[1, 2], [3, 5], [4, "?"], [7, 1]], "y": Y}
        document = refused_fit(with_literal(body, literal))
        assert document["field"] == "X"
        assert "row 2, column 1" in document["detail"]

    def test_in_a_target(self, refused_fit, literal):
        body = {"X": X, "targets": {"fat": Y, "protein": [1, 2, 3, "?"]}}
        document = refused_fit(with_literal(body, literal))
        assert document["field"].startswith("targets")
        assert "protein" in document["detail"]
        assert "row 3" in document["detail"]

    def test_in_rows_to_predict(self, client, fit, problem, literal):
        body = {"model_id": fit(client), "X": [[1, 2, 3, 4], [1, 2, 3, "?"]]}
        document = problem(client.post("/predict", content=with_literal(body, literal)), 422)
        assert document["field"] == "X"
        assert "row 1, column 3" in document["detail"]


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"X": [[1, 2], [3], [4, 4], [7, 1]]}, "X", "row 1 has length 1 but row 0 has length 2"),
        ({"X": [[1, 2], [], [4, 4], [7, 1]]}, "X", "X, row 1: it must not be empty"),
        ({"X": [[1] * 100_000] + [[1]] * 100_000}, "X", "row 1 has length 1"),
        ({"X": []}, "X", "must not be empty"),
        ({"X": [[], []]}, "X", "X, row 0: it must not be empty"),
        ({"X": [{}, ""]}, "X", "X, row 0: expected a list, got an object"),
        ({"X": {"a": [1, 2]}}, "X", "expected a list, got an object"),
        ({"X": "12"}, "X", 'expected a list, got "12"'),
        ({"X": None}, None, "either X or dataset"),
        ({"X": [[2.5, 3.5], [4.5, False]]}, "X", "row 1, column 1"),
        ({"X": [1, 2, 3, 4]}, "X", "X, row 0: expected a list, got 1"),
        ({"X": [["a" * 5000] * 50] * 4}, "X", "row 0, column 0"),
        ({"X": [[1, 2]], "y": [1]}, "X", "1 row"),
        ({"X": [[1, 2]] * 4}, "X", "constant"),
        ({"y": [1, 2, 3]}, "y", "3"),
        ({"y": [2, 2, 2, 2]}, "y", "2 in every row"),
        ({"y": [[1], [2], [3], [5]]}, "y", "y, row 0"),
        ({"y": None}, None, "neither was given"),
        ({"targets": {"a": Y}}, None, "both were given"),
        ({"y": None, "targets": {}}, "targets", "must not be empty"),
        ({"y": None, "targets": {"a": Y, "b": [1]}}, "targets", '"b" has length 1'),
        ({"y": None, "targets": {"a": [1, 2]}}, "targets", "2"),
        ({"feature_names": ["a", "a"]}, "feature_names", '"a"'),
        ({"feature_names": ["a"]}, "feature_names", "2"),
        ({"feature_names": ["a", 900]}, "feature_names", "item 1"),
        ({"n_components": 3}, "n_components", "2"),
        ({"n_components": True}, "n_components", "got true"),
        ({"n_components": "2"}, "n_components", 'got "2"'),
        ({"n_components": 1, "selection": {"rule": "cv_min"}}, None, "give one of the two"),
        ({"n_component": 1}, "n_component", "n_components"),
        ({"method": "linear"}, "method", "expected an object"),
        ({"method": {"kind": "z" * 5000}}, "method", "kind must be one of 'linear'"),
        ({"cv": {"folds": 2}}, "cv", "scheme is required"),
        ({"cv": {"scheme": "kfold", "folds": 1}}, "cv.folds", "got 1"),
        ({"cv": {"scheme": "kfold", "fold": 2}}, "cv.fold", "unknown field"),
        ({"cv": {"scheme": "custom"}}, "cv.assignments", "required"),
        ({"labels": {"batch": 7}}, "labels.batch", "string"),
        ({f"{'z' * 500}{n}": 0 for n in range(50)}, f"{'z' * 30}…{'z' * 29}0", "47 more"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_fit(refused_fit, change, field, words):
    document = refused_fit(json.dumps({"X": X, "y": Y} | change))
    assert document.get("field") == field
    assert words in document["detail"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "EOF"),
        (b'{"X": [[1, 2], [3', "line 1 column 17"),
        (b"[" * 500_000, "recursion limit"),
        (b'{"X": "\xff"}', "line 1"),
        (b'{"labels": {"a": "\\ud800"}}', "line 1"),
        (b'{"X": [[1], [2]], "targets": {"a": [1, 2], "a": [3, 4]}}', 'duplicate key "a"'),
    ],
    ids=["empty", "cut off", "deep", "not UTF-8", "lone surrogate", "repeated key"],
)
def test_bad_json(refused_fit, content, words):
    assert words in refused_fit(content, 400, "invalid_json")["detail"]


def test_a_body_must_be_an_object(refused_fit):
    assert "expected an object, got a list of length 4" in refused_fit(json.dumps(X))["detail"]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"X": [[1, 2, 3]]}, "X"),
        ({"X": [[1e308, -1e308, 1e308, 1e308]]}, "X"),
        ({"feature_names": ["x1", "x2", "x3", "other"]}, "feature_names"),
        ({"feature_names": ["x1", "x2", "x3", "x3"]}, "feature_names"),
        ({"rows": 1}, "rows"),
    ],
)
def test_bad_prediction(client, fit, problem, change, field):
    body = {"model_id": fit(client), "X": [[1, 2, 3, 4]]} | change
    assert problem(client.post("/predict", json=body), 422)["field"] == field


@pytest.mark.parametrize("model_id", ["0" * 32, "", "../signing.key", "a\0b", "x" * 5000], ids=len)
def test_unknown_model(client, predict, problem, model_id):
    problem(predict(client, model_id), 404, "model_not_found")


@pytest.mark.parametrize("model_id", ["0" * 32, "..%2Fsigning.key", "%2E%2E", "a%00b"])
def test_unknown_model_in_a_path(client, problem, model_id):
    problem(client.get(f"/models/{model_id}"), 404)
    problem(client.get(f"/models/{model_id}/components"), 404)
    problem(client.delete(f"/models/{model_id}"), 404)


@pytest.mark.parametrize("query", ["limit=0", "limit=many", "cursor=abc", "page=2"])
def test_bad_query(client, problem, query):
    document = problem(client.get(f"/models?{query}"), 422, "invalid_request")
    assert document["field"] == query.partition("=")[0]


@pytest.mark.parametrize("path", ["/fit", "/jobs", "/predict", "/models/a/evaluate"])
def test_an_option_in_the_url_of_a_json_route_is_not_ignored(client, training, problem, path):
    document = problem(client.post(f"{path}?scale=true", json=training), 422, "invalid_request")
    assert 'option "scale"' in document["detail"]


def test_unknown_route_and_method(client, problem):
    problem(client.get("/nothing"), 404, "not_found")
    response = client.get("/fit")
    problem(response, 405, "method_not_allowed")
    assert response.headers["allow"] == "POST"
    assert client.post("/aliases/a").headers["allow"] == "DELETE, GET, HEAD, PUT"


@pytest.mark.parametrize("send", [bytes, lambda body: iter([body])], ids=["whole", "chunked"])
def test_the_body_limit_is_exact(serve, training, problem, send):
    body = json.dumps(training).encode()
    client = serve(max_body_bytes=len(body))

    assert client.post("/fit", content=send(body)).status_code == 201
    document = problem(client.post("/fit", content=send(body + b" ")), 413, "body_too_large")
    assert "PCR_MAX_BODY_BYTES" in document["detail"]
