"""A large or compressed body must mean exactly what the same small, plain one does."""

import gzip
import json
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcr_service.api import number_lists, parsing
from pcr_service.api.schemas.predict import PredictRequest
from pcr_service.errors import ServiceError

ROWS = "[[1.5, -2e3], [0, 1],\n [7,8] , [9,10]]"
SCRAPS = [*'[],{}": -.e1', "", "[]", "[3]", "],[", "true", "null", "NaN", "1e999", "9" * 30, '"X":']


def outcome(parse, *arguments):
    try:
        body = parse(*arguments)
    except ServiceError as error:
        return str(error)
    return body.model_dump(exclude={"X"}), body.X.shape, body.X.tobytes()


def check_both_parsers_agree(text, block_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(number_lists, "_BLOCK_BYTES", block_bytes)
        quick = outcome(parsing.parse_large, text.encode(), PredictRequest, ("X",), 10**6)
    assert quick == outcome(parsing.parse, text.encode(), PredictRequest)


@pytest.mark.parametrize("block_bytes", [1, 15, 1_000])
def test_no_slip_of_one_token_gets_past_the_quick_parser(block_bytes):
    text = f'{{"X": {ROWS}, "model_id": "a"}}'
    for place in range(len(text)):
        for scrap in SCRAPS:
            for cut in (0, 1):
                check_both_parsers_agree(text[:place] + scrap + text[place + cut :], block_bytes)


@pytest.mark.parametrize(
    "fields",
    [
        '"X": [[1, [2]], [3, 4]]',
        '"X": [[1, 2, 3], [4], [5, 6]]',
        '"X": [[[1, 2]], [[3, 4]]]',
        '"X": [[[1]], 2]',
        '"X": [[], []]',
        '"X": [1, 2]',
        '"X": [[1]], "X": [[2]]',
        '"X": [[1]], "\\u0058": [[2]]',
        '"dataset": {"X": [[1]]}, "X": [[2]]',
        '"a\\"X": [[1]], "X": [[2]]',
        '"feature_names": ["\\"X\\": [[1]]"], "X": [[2]]',
    ],
)
def test_lookalikes_do_not_get_past_the_quick_parser(fields):
    check_both_parsers_agree(f'{{"model_id": "a", {fields}}}', 1_000)


@settings(deadline=None)
@given(
    st.lists(
        st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**63), 2**64 - 1),
        min_size=1,
    )
)
def test_the_quick_parser_reads_the_same_bits(numbers):
    data = json.dumps({"X": numbers}).encode()
    read = number_lists.read_numbers(data, number_lists.find_list(data, "X"), 10**6)
    assert read.tobytes() == np.array([float(number) for number in numbers]).tobytes()


@pytest.mark.parametrize("cell", [1.5, None, "1.5"], ids=["in a thread", "null", "fault"])
@pytest.mark.parametrize("route", ["predict", "infer", "fit"])
def test_a_huge_body_gets_the_answer_of_a_small_one(shared_client, fit, training, route, cell):
    imputing = {"preprocessing": [{"step": "impute"}]}
    model_id, X = fit(shared_client, **imputing), [[cell, 2, 3, 4], *training["X"][1:]]
    tensor = {"name": "X", "shape": [len(X), 4], "datatype": "FP64", "data": X}
    path, body = {
        "predict": ("/predict", {"model_id": model_id, "X": X}),
        "infer": (f"/v2/models/{model_id}/infer", {"inputs": [tensor]}),
        "fit": ("/fit", training | imputing | {"X": X}),
    }[route]
    text = json.dumps(body)
    small, huge = (
        shared_client.post(path, content=text.replace("], [", "], " + " " * width + "["))
        for width in (0, 100_000)
    )
    assert small.is_success == huge.is_success == (cell != "1.5")
    fresh = {"model_id": None, "created_at": None}
    assert huge.json() | fresh == small.json() | fresh


@pytest.mark.parametrize(
    ("encoding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)]
)
@pytest.mark.parametrize("size", [1_000, 2**17, 2**17 + 1, 2**20])
def test_a_compressed_body_is_read(shared_client, fit, predict, training, encoding, pack, size):
    model_id = fit(shared_client)
    packed = pack(json.dumps({"model_id": model_id, "X": training["X"][:1]}).encode().rjust(size))
    for content in (packed, iter([packed[:5], packed[5:-3], packed[-3:]])):
        response = shared_client.post(
            "/predict", content=content, headers={"Content-Encoding": encoding}
        )
        assert response.json() == predict(shared_client, model_id).json()


@pytest.mark.parametrize(
    ("encoding", "content", "status", "words"),
    [
        ("gzip", gzip.compress(bytes(10**6)), 413, "PCR_MAX_BODY_BYTES"),
        ("gzip", gzip.compress(b"{}")[:-1], 400, "cut short"),
        ("gzip", gzip.compress(b"{}") + b"{}", 400, "more bytes"),
        ("gzip", b"{} is plain", 400, "another format"),
        ("br", b"{}", 415, "gzip or deflate"),
    ],
    ids=["too large", "short", "long", "plain", "unknown"],
)
def test_a_bad_compressed_body_is_refused(serve, problem, encoding, content, status, words):
    client = serve(max_body_bytes=500_000)
    response = client.post("/predict", content=content, headers={"Content-Encoding": encoding})
    assert words in problem(response, status)["detail"]
