// Uploads spectra, fits each method as a job, predicts new samples, and reads an error.
// Usage: PCR_URL=… PCR_KEY=… npm run example -- CALIBRATION.csv NEW.csv
import { openAsBlob } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import createClient from "openapi-fetch";
import type { FitRequest, MethodSpec, Problem, paths } from "./pcr-service.js";

const client = createClient<paths>({
  baseUrl: process.env.PCR_URL,
  headers: { Authorization: `Bearer ${process.env.PCR_KEY}` },
});

async function ok<T>(call: Promise<{ data?: T; error?: Problem }>): Promise<T> {
  const { data, error } = await call;
  if (data === undefined) throw new Error(error?.detail);
  return data;
}

async function upload(path: string): Promise<string> {
  const body = await openAsBlob(path);
  const dataset = await ok(client.POST("/datasets", { body, bodySerializer: (file) => file }));
  return dataset.dataset_id;
}

async function fitAsJob(body: FitRequest): Promise<string> {
  const header = { "Idempotency-Key": crypto.randomUUID() };
  let job = await ok(client.POST("/jobs", { body, params: { header } }));
  while (job.status === "queued" || job.status === "running") {
    await sleep(100);
    job = await ok(client.GET("/jobs/{job_id}", { params: { path: { job_id: job.job_id } } }));
  }
  if (job.model_id === null) throw new Error(job.error?.detail ?? job.status);
  return job.model_id;
}

const dataset = { id: await upload(process.argv[2]), targets: ["Protein"] };
const newSamples = { id: await upload(process.argv[3]) };

const methods: MethodSpec[] = [
  { kind: "linear" },
  { kind: "supervised", score: "moderated_t" },
  { kind: "kernel", kernel: "poly", degree: 2 },
  { kind: "ridge" },
  { kind: "pls" },
  { kind: "simple" },
];
for (const method of methods) {
  const model_id = await fitAsJob({ dataset, method, cv: { scheme: "kfold", folds: 5 } });
  const answer = await ok(client.POST("/predict", { body: { model_id, dataset: newSamples } }));
  console.log(`${method.kind}: ${answer.predictions.Protein[0].toFixed(4)}`);
}

const { error } = await client.POST("/fit", { body: { dataset: { ...dataset, targets: ["Fat"] } } });
if (error) console.log(`${error.status} ${error.code} in ${error.field}`);
