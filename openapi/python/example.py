"""Uploads spectra, fits each method as a job, predicts new samples, and reads an error.

Usage: PCR_URL=… PCR_KEY=… python example.py CALIBRATION.csv NEW.csv
"""

import os
import sys
import time
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from pcr_service_client import AuthenticatedClient, models
from pcr_service_client.api.datasets import upload_dataset
from pcr_service_client.api.jobs import create_job, get_job
from pcr_service_client.api.regression import fit, predict
from pcr_service_client.types import File

T = TypeVar("T")

client = AuthenticatedClient(os.environ["PCR_URL"], token=os.environ["PCR_KEY"])


def ok(answer: T | models.Problem | None) -> T:
    if answer is None or isinstance(answer, models.Problem):
        raise RuntimeError(answer)
    return answer


def upload(path: str) -> str:
    with Path(path).open("rb") as file:
        return ok(upload_dataset.sync(client=client, body=File(file))).dataset_id


def fit_as_job(body: models.FitRequest) -> str:
    job = ok(create_job.sync(client=client, body=body, idempotency_key=str(uuid4())))
    while job.status in ("queued", "running"):
        time.sleep(0.1)
        job = ok(get_job.sync(job.job_id, client=client))
    if job.model_id is None:
        raise RuntimeError(job.error or job.status)
    return job.model_id


dataset = models.TrainingDataset(id=upload(sys.argv[1]), targets=["Protein"])
new_samples = models.DatasetReference(id=upload(sys.argv[2]))

for method in (
    models.LinearMethod(),
    models.SupervisedMethod(score="moderated_t"),
    models.KernelMethod(kernel="poly", degree=2),
    models.RidgeMethod(),
    models.PlsMethod(),
    models.SimpleMethod(),
):
    model_id = fit_as_job(
        models.FitRequest(dataset=dataset, method=method, cv=models.KFold(folds=5))
    )
    request = models.PredictRequest(model_id, dataset=new_samples)
    answer = ok(predict.sync(client=client, body=request))
    print(f"{method.kind}: {answer.predictions['Protein'][0]:.4f}")

dataset.targets = ["Fat"]
error = fit.sync(client=client, body=models.FitRequest(dataset=dataset))
if isinstance(error, models.Problem):
    print(f"{error.status} {error.code} in {error.field}")
