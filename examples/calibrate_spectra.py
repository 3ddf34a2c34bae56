"""Calibrate two concentrations against simulated spectra, through a running pcr-service.

    .venv/bin/python examples/calibrate_spectra.py [http://127.0.0.1:8000]

It needs NumPy, and a service that has no API keys.

The spectra have 300 wavelengths and there are only 80 of them to learn from, so least squares
has no unique answer. Cross-validation finds the few components that carry the chemistry.
"""

import http.client
import json
import sys
from contextlib import closing
from urllib.parse import urlsplit

import numpy as np

WAVELENGTHS = np.arange(1100, 1700, 2)  # nm
BANDS = {"fat": (1210, 40), "protein": (1510, 50), "water": (1450, 70)}  # centre and width
TARGETS = ["fat", "protein"]  # water is never measured, and overlaps protein


def simulate(n_samples, rng):
    """Beer's law: each substance adds its band, over a drifting baseline and noise."""
    concentrations = {name: rng.uniform(5, 15, n_samples) for name in BANDS}
    spectra = rng.normal(0.3, 0.05, (n_samples, 1))
    spectra = spectra + rng.normal(0, 0.005, (n_samples, len(WAVELENGTHS)))
    for name, (centre, width) in BANDS.items():
        band = 0.02 * np.exp(-(((WAVELENGTHS - centre) / width) ** 2))
        spectra += np.outer(concentrations[name], band)
    return spectra, concentrations


def call(service, method, path, body=None):
    service.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
    response = service.getresponse()
    answer = json.loads(response.read() or "null")
    if response.status >= 400:
        sys.exit(f"{answer['code']}: {answer['detail']}")
    return answer


def calibrate(service):
    rng = np.random.default_rng(0)
    spectra, concentrations = simulate(80, rng)
    training = {
        "X": spectra.tolist(),
        "feature_names": [str(wavelength) for wavelength in WAVELENGTHS],
        "targets": {name: concentrations[name].tolist() for name in TARGETS},
        "selection": {"rule": "cv_one_sigma"},  # the simplest model that is about as good
    }
    model = call(service, "POST", "/fit", training)
    print(f"Kept {model['n_components']} components")
    for notice in model["notices"]:
        print(f"Notice: {notice['message']}")

    new_spectra, truth = simulate(40, rng)
    request = {"model_id": model["model_id"], "X": new_spectra.tolist()}
    predictions = call(service, "POST", "/predict", request)["predictions"]
    for name, target in model["targets"].items():
        error = np.sqrt(np.mean((truth[name] - predictions[name]) ** 2))
        print(f"{name}: cross-validated RMSE {target['cv_error']:.3f}, test RMSE {error:.3f}")

    call(service, "DELETE", f"/models/{model['model_id']}")


if __name__ == "__main__":
    url = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000"
    with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        calibrate(connection)
