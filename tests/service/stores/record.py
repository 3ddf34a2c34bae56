"""Fill an empty store through a running service, and keep it with the answers that it gave.

Run it once for each new storage format, and never again for one that has been released:

    python tests/service/stores/record.py http://127.0.0.1:8000 pcr-store format-2
"""

import json
import sys
import zipfile
from pathlib import Path

import httpx
import numpy as np

FITS = [
    {"n_components": 2, "scale": True},
    {"method": {"kind": "linear", "order": "association"}, "cv": {"scheme": "loo"}},
    {"method": {"kind": "supervised"}, "preprocessing": [{"step": "impute"}]},
    {"method": {"kind": "kernel", "kernel": "poly"}, "max_components": 4},
    {"method": {"kind": "kernel", "landmarks": 6}},
    {"method": {"kind": "ridge", "alpha_grid": [0.1, 1]}, "preprocessing": [{"step": "msc"}]},
    {"method": {"kind": "pls"}, "preprocessing": [{"step": "savitzky_golay", "window": 5}]},
    {"method": {"kind": "simple"}, "preprocessing": [{"step": "snv"}]},
]


def record(client):
    """Requests that only read, each with its answer."""

    def call(method, path, **body):
        return client.request(method, path, **body).raise_for_status().json()

    rng = np.random.default_rng(0)
    X = (rng.normal(size=(14, 6)) + 2 * np.arange(6)).round(2)
    y = (X[:, 0] - X[:, 3] + 0.1 * rng.normal(size=14)).round(2)
    extras = {"interval": 0.8, "include": ["distances", "scores"]}
    reads = []
    for options in FITS:
        training = {"X": X[2:].tolist(), "y": y[2:].tolist()}
        model_id = call("POST", "/fit", json=training | options)["model_id"]
        reads += [
            ("GET", f"/models/{model_id}", None),
            ("GET", f"/models/{model_id}/components", None),
            ("POST", "/predict", {"model_id": model_id, "X": X[:2].tolist(), **extras}),
        ]

    lines = [f"s{row},{'ABC'[row % 3]},{X[row, 0]},{X[row, 3]},{y[row]}" for row in range(14)]
    table = "\n".join(["sample,site,a,b,y", *lines])
    dataset = {"id": call("POST", "/datasets", content=table)["dataset_id"]}
    fit = {"dataset": dataset | {"targets": ["y"]}}
    model_id = call("POST", "/fit", json=fit, headers={"Idempotency-Key": "k"})["model_id"]
    call("PUT", "/aliases/Live", json={"model_id": model_id})
    # So many columns are stored in a layout of their own.
    padding = ",".join(f"g{column}" for column in range(5_000))
    wide = f"sample,site,{padding},a,b\n007,B,{'0,' * 5_000}1.5,6\n010,C,{'1,' * 5_000}-2,7.25"
    wide_dataset = {"id": call("POST", "/datasets", content=wide)["dataset_id"]}
    reads += [
        ("POST", "/predict", {"model_id": "Live", "dataset": wide_dataset}),
        ("POST", "/predict", {"model_id": "Live", "dataset": dataset}),
        ("GET", f"/datasets/{dataset['id']}", None),
        *(("GET", path, None) for path in ("/models", "/datasets", "/aliases", "/jobs")),
    ]
    return [[method, path, body, call(method, path, json=body)] for method, path, body in reads]


if __name__ == "__main__":
    url, store, name = sys.argv[1:]
    with (
        httpx.Client(base_url=url) as client,
        zipfile.ZipFile(Path(__file__).with_name(f"{name}.zip"), "x", zipfile.ZIP_DEFLATED) as kept,
    ):
        kept.writestr("answers.json", json.dumps(record(client)))
        for file in sorted(Path(store).rglob("*")):
            if file.is_file():
                kept.write(file, file.relative_to(store))
