"""The Open Inference Protocol, through the real tritonclient and then byte by byte."""

import json
from contextlib import closing

import numpy as np
import pytest
from tritonclient import http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

TARGETS = ["fat", "蛋白质 é"]
JSON_LENGTH = "Inference-Header-Content-Length"
INFER = "/v2/models/flour/infer"
ROWS = np.random.default_rng(1).normal(size=(5_000, 4))


@pytest.fixture(scope="module")
def model_id(shared_client):
    X = ROWS[:30]
    targets = dict(zip(TARGETS, (X @ ROWS[30:32].T).T.tolist(), strict=True))
    fitted = shared_client.post("/fit", json={"X": X.tolist(), "targets": targets}).json()
    shared_client.put("/aliases/flour", json={"model_id": fitted["model_id"]}).raise_for_status()
    return fitted["model_id"]


@pytest.fixture
def expected(shared_client, model_id):
    def expected(X):
        response = shared_client.post("/predict", json={"model_id": model_id, "X": X.tolist()})
        return response.json()["predictions"]

    return expected


def connect(client):
    return closing(triton.InferenceServerClient(f"127.0.0.1:{client.base_url.port}"))


@pytest.fixture
def triton_client(shared_client):
    with connect(shared_client) as client:
        yield client


def inputs(X, **options):
    tensor = triton.InferInput("X", list(X.shape), np_to_triton_dtype(X.dtype))
    return [tensor.set_data_from_numpy(X, **options)]


def by_target(result):
    names = [output["name"] for output in result.get_response()["outputs"]]
    return {name: result.as_numpy(name).tolist() for name in names}


def request(**changes):
    tensor = {"name": "X", "shape": [2, 4], "datatype": "FP64", "data": [1.5] * 8}
    return {"inputs": [tensor | changes]}


def error_in(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/json"
    assert list(response.json()) == ["error"]
    return response.json()["error"]


def test_health_and_metadata(triton_client, model_id):
    assert triton_client.is_server_live()
    assert triton_client.is_server_ready()
    assert triton_client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert triton_client.is_model_ready(model_id)
    assert not triton_client.is_model_ready("absent")
    assert triton_client.get_model_metadata("flour") == {
        "name": "flour",
        "versions": [model_id],
        "platform": "pcr-service",
        "inputs": [{"name": "X", "datatype": "FP64", "shape": [-1, 4]}],
        "outputs": [{"name": name, "datatype": "FP64", "shape": [-1]} for name in TARGETS],
    }


@pytest.mark.parametrize("n_rows", [1, 5_000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("options", [{}, {"binary_data": False}])
def test_infer_gives_the_numbers_of_predict(triton_client, expected, n_rows, dtype, options):
    X = ROWS[:n_rows].astype(dtype)
    assert by_target(triton_client.infer("flour", inputs(X, **options))) == expected(X)


@pytest.mark.parametrize("algorithm", ["gzip", "deflate"])
def test_compressed_requests(triton_client, expected, algorithm):
    both_ways = {f"{way}_compression_algorithm": algorithm for way in ("request", "response")}
    assert by_target(triton_client.infer("flour", inputs(ROWS), **both_ways)) == expected(ROWS)


def test_outputs_come_in_the_order_and_form_asked_for(triton_client, expected, model_id):
    outputs = [
        triton.InferRequestedOutput(TARGETS[1], binary_data=False),
        triton.InferRequestedOutput(TARGETS[0]),
    ]
    result = triton_client.infer("flour", inputs(ROWS[:3]), outputs=outputs, request_id="№ 7")
    answer = result.get_response()
    assert (answer["id"], answer["model_name"], answer["model_version"]) == (
        "№ 7",
        "flour",
        model_id,
    )
    forms = [(output["name"], "data" in output) for output in answer["outputs"]]
    assert forms == [(TARGETS[1], True), (TARGETS[0], False)]
    assert by_target(result) == expected(ROWS[:3])
    alone = triton_client.infer("flour", inputs(ROWS[:3]), outputs=outputs[1:])
    assert list(by_target(alone)) == TARGETS[:1]


def test_the_only_version_is_the_id(triton_client, model_id):
    assert triton_client.is_model_ready("flour", model_id)
    assert triton_client.get_model_metadata("flour", model_id)["versions"] == [model_id]
    assert triton_client.infer("flour", inputs(ROWS[:1]), model_id).as_numpy("fat").shape == (1,)
    assert not triton_client.is_model_ready("flour", "1")
    with pytest.raises(InferenceServerException, match=f'404.*no version "1".*{model_id}'):
        triton_client.infer("flour", inputs(ROWS[:1]), "1")


@pytest.mark.usefixtures("model_id")
@pytest.mark.parametrize("bits", [0x7FC00000, 0x7F800001, 0x7F800000], ids=["nan", "snan", "inf"])
def test_a_binary_value_that_is_not_finite_is_refused_by_place(triton_client, bits):
    X = ROWS[:3].astype(np.float32)
    X.view(np.uint32)[2, 1] = bits
    with pytest.raises(InferenceServerException, match=r"422.*row 2, column 1"):
        triton_client.infer("flour", inputs(X))


def test_a_model_that_imputes_takes_nan_and_null(client, fit):
    model_id = fit(client, preprocessing=[{"step": "impute"}])
    row = [1.0, None, 2.0, 3.0]
    wanted = client.post("/predict", json={"model_id": model_id, "X": [row]}).json()["predictions"]
    with connect(client) as triton_client:
        assert by_target(triton_client.infer(model_id, inputs(np.array([row], float)))) == wanted
    answer = client.post(f"/v2/models/{model_id}/infer", json=request(shape=[1, 4], data=row))
    assert answer.json()["outputs"][0]["data"] == wanted["y"]


@pytest.mark.parametrize("n_rows", [2, 5_000])
def test_nested_data_and_unknown_fields(shared_client, expected, n_rows):
    X = ROWS[:n_rows]
    body = request(shape=X.shape, data=X.tolist(), parameters={"content_type": "np"})
    answer = shared_client.post(INFER, json=body | {"model_name": "x", "outputs": None}).json()
    assert {output["name"]: output["data"] for output in answer["outputs"]} == expected(X)


@pytest.mark.usefixtures("model_id")
@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({}, "inputs: this field is required"),
        ([], "expected an object"),
        ({"inputs": []}, "one input"),
        ({"inputs": request()["inputs"] * 2}, "one input"),
        (request(name="input-0"), "'X'"),
        (request(datatype="BYTES"), "'FP32' or 'FP64'"),
        (request(shape=[8]), "[rows, features]"),
        (request(shape=[-1, 4]), "greater than or equal to 0"),
        (request(shape=[2**63, 2**63]), "the data has shape [8]"),
        (request(shape=[3, 4]), "Send 12 numbers"),
        (request(shape=[4, 2]), "2 columns but the model has 4"),
        (request(data=[[1.5] * 2] * 4), "the data has shape [4, 2]"),
        (request(data=[[1.5] * 4, [1.5] * 3]), "row 1 has length 3"),
        (request(data=[1.5] * 7 + [True]), "item 7: expected a 64-bit number, got true"),
        (request(data=[1.5] * 7 + [None]), "row 1, column 3"),
        (request(data="1.5"), "expected a list"),
        (request(data=None), "neither was given"),
        (request(parameters={"binary_data_size": 64}), "both were given"),
        (request(data=None, parameters={"binary_data_size": 64}), "but 0 follow"),
        (request() | {"outputs": [{"name": "ash"}]}, '"fat", "蛋白质 é"'),
        (request() | {"outputs": [{"name": "fat"}] * 2}, "twice"),
        (
            request() | {"outputs": [{"name": "fat", "parameters": {"classification": 2}}]},
            "extension",
        ),
    ],
)
def test_a_bad_request_is_explained(shared_client, body, words):
    assert words in error_in(shared_client.post(INFER, json=body), 422)


@pytest.mark.usefixtures("model_id")
@pytest.mark.parametrize(
    ("declared", "sent", "length", "words"),
    [
        (64, 63, None, "but 63 follow"),
        (64, 65, None, "but 65 follow"),
        (32, 32, None, "takes 64 bytes as FP64"),
        *[(64, 64, length, JSON_LENGTH) for length in ("0", "-1", "ten", "9999", "9" * 5_000)],
    ],
    ids=lambda value: str(value)[:20],
)
def test_lengths_that_disagree_are_explained(shared_client, declared, sent, length, words):
    text = json.dumps(request(data=None, parameters={"binary_data_size": declared})).encode()
    headers = {JSON_LENGTH: length or str(len(text))}
    response = shared_client.post(INFER, content=text + bytes(sent), headers=headers)
    assert words in error_in(response, 422)


@pytest.mark.parametrize("prefix", ["", "/pcr"])
def test_the_guards_and_the_router_answer_in_the_protocols_form(serve, problem, prefix):
    client = serve(api_keys="secret", max_body_bytes=2_000, root_path=prefix)
    for probe in ("live", "ready"):
        assert client.get(f"{prefix}/v2/health/{probe}").json()[probe] is True
    refused = client.get(f"{prefix}/v2")
    assert "API key" in error_in(refused, 401)
    assert refused.headers["www-authenticate"] == "Bearer"
    client.headers["Authorization"] = "Bearer secret"
    assert "limit" in error_in(client.post(prefix + INFER, content=bytes(2_001)), 413)
    assert "JSON" in error_in(client.post(prefix + INFER, content=b"{"), 400)
    assert "flour" in error_in(client.post(prefix + INFER, json=request()), 404)
    assert "POST" in error_in(client.get(prefix + INFER), 405)
    assert "No route" in error_in(client.get(f"{prefix}/v2/repository/index"), 404)
    problem(client.get(f"{prefix}/v2x"), 404)


def test_the_routes_are_counted_by_template_and_are_not_in_the_spec(shared_client, model_id):
    shared_client.get(f"/v2/models/{model_id}/ready")
    assert 'route="/v2/models/{name}/ready"' in shared_client.get("/metrics").text
    paths = shared_client.get("/openapi.json").json()["paths"]
    assert not [path for path in paths if path.startswith("/v2")]
