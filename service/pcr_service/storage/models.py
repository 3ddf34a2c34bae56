"""Stored models. This layout is a released format: add to it, but never change it.

    models/<id>.joblib      the model's versioned state: builtins and arrays, no class of ours
    summaries/<id>.jsonl    what the fit answered, which grows with the number of features
    catalog/<id>.jsonl      the few facts that a listing shows

A model that was fitted on a dataset, or on files that were loaded, also has these:

    encodings/<id>.jsonl    how a table's columns become its features
    row-labels/<id>.jsonl   what each training row is called
"""

import io

import joblib
import pyarrow as pa
from pydantic_core import from_json

from pcr_core import Model
from pcr_service.errors import ModelDamagedError, ModelNotFoundError
from pcr_service.records.models import Encoding, ModelEntry, ModelSummary
from pcr_service.storage.shelf import Shelf
from pcr_service.tables.text import to_json

_STATE = "models/{}.joblib"
_SUMMARY = "summaries/{}.jsonl"
_ENCODING = "encodings/{}.jsonl"
_ROW_LABELS = "row-labels/{}.jsonl"
# That file is no `Record`: millions of labels, as Python's strings, would stall other requests.
_LABELS_FIELD = "labels"


class ModelStore(Shelf):
    entry_file = "catalog/{}.jsonl"
    other_files = (_SUMMARY, _STATE, _ENCODING, _ROW_LABELS)
    not_found = ModelNotFoundError
    damaged = ModelDamagedError

    def save(
        self, model: Model, summary: ModelSummary, table_facts: tuple[Encoding, pa.Array] | None
    ) -> None:
        model_id, state = summary.model_id, io.BytesIO()
        joblib.dump(model.to_state(), state)
        with self._saving(model_id, ModelEntry.of(summary)):
            self._write_signed(_STATE, model_id, state.getvalue())
            if table_facts:
                encoding, row_labels = table_facts
                self._write_record(_ENCODING, model_id, encoding)
                labels = b'{"%b":%b}' % (_LABELS_FIELD.encode(), to_json(row_labels))
                self._write_signed(_ROW_LABELS, model_id, labels)
            self._write_record(_SUMMARY, model_id, summary)

    def load(self, model_id: str) -> Model:
        return Model.from_state(joblib.load(io.BytesIO(self._read_signed(_STATE, model_id))))

    def summary(self, model_id: str) -> ModelSummary:
        return self._read_record(ModelSummary, _SUMMARY, model_id)

    def entry(self, model_id: str) -> ModelEntry:
        return self._read_record(ModelEntry, self.entry_file, model_id)

    def encoding(self, model_id: str) -> Encoding:
        if not self._has_table_facts(model_id):
            return Encoding()
        return self._read_record(Encoding, _ENCODING, model_id)

    def row_labels(self, model_id: str) -> list[str] | None:
        """A label for each of the model's `n_samples` training rows. None if it had no table.

        A row that had no label is called by its place in the file, as in "row 12".
        """
        if not self._has_table_facts(model_id):
            return None
        labels: list[str] = from_json(self._read_signed(_ROW_LABELS, model_id))[_LABELS_FIELD]
        return labels

    def _has_table_facts(self, model_id: str) -> bool:
        """A dataset's model must have them, so that losing them shows as damage."""
        has_dataset = self.entry(model_id).dataset_id is not None
        return has_dataset or self._blobs.exists(_ENCODING.format(model_id))
