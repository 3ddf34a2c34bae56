"""Stored aliases. This layout is a released format: add to it, but never change it.

    aliases/<name>.jsonl    the model that the name stands for, signed; replaced whole on a move

A capital in a name is stored as `!` and the small letter, for file systems that ignore case.
"""

import re
from datetime import UTC, datetime
from pathlib import PurePosixPath

from pcr_core.errors import quote, quote_some
from pcr_service.errors import (
    AliasDamagedError,
    AliasNotFoundError,
    ConflictError,
    InvalidRequestError,
    ModelNotFoundError,
)
from pcr_service.records.aliases import NAME_RULE, Alias, AliasList, is_alias_name
from pcr_service.records.ids import is_id
from pcr_service.storage.blobs import Blobs
from pcr_service.storage.claims import Claims
from pcr_service.storage.listing import read_each
from pcr_service.storage.models import ModelStore
from pcr_service.storage.signing import Signer, as_damage


class AliasStore:
    """Holds the rule that an alias never points to a deleted model, from both sides."""

    def __init__(self, blobs: Blobs, signer: Signer, models: ModelStore) -> None:
        self._blobs = blobs
        self._signer = signer
        self._models = models
        self._claims = Claims(blobs)

    def get(self, name: str) -> Alias:
        signed = self._blobs.get(_key(name)) if is_alias_name(name) else None
        if signed is None:
            raise AliasNotFoundError(name)
        with as_damage(AliasDamagedError, name):
            return Alias.model_validate_json(self._signer.verify(_key(name), signed))

    def all(self) -> AliasList:
        keys = self._blobs.keys("aliases")
        names = [name for key in keys if is_alias_name(name := _name(key)) and _key(name) == key]
        aliases, damaged = read_each(self.get, sorted(names))
        return AliasList(aliases=aliases, damaged=damaged)

    def resolve(self, reference: str) -> str:
        """The id of the model that an id or an alias stands for at this moment."""
        if is_id(reference):
            self._models.require(reference)
            return reference
        try:
            return self.get(reference).model_id
        except AliasNotFoundError:
            raise ModelNotFoundError(reference) from None

    def point(self, name: str, reference: str) -> Alias:
        """Make or move an alias. Of racing moves, the last write wins."""
        if not is_alias_name(name):
            raise InvalidRequestError(f"name: got {quote(name)}. {NAME_RULE}", field="name")
        model_id = self.resolve(reference)
        with self._claims.hold_against(model_id, "alias", rival="delete") as claim:
            self._models.require(model_id)
            alias = Alias(name=name, model_id=model_id, updated_at=datetime.now(UTC))
            signed = self._signer.sign(_key(name), alias.model_dump_json().encode())
            claim.confirm()
            self._blobs.put(_key(name), signed)
        return alias

    def delete(self, name: str) -> None:
        if not (is_alias_name(name) and self._blobs.exists(_key(name))):
            raise AliasNotFoundError(name)
        self._blobs.delete(_key(name))

    def delete_model(self, reference: str) -> None:
        """Delete a model, unless an alias points to it."""
        model_id = self.resolve(reference)
        if model_id != reference:
            raise _in_use(model_id, [reference])
        with self._claims.hold_against(model_id, "delete", rival="alias") as claim:
            if names := [alias.name for alias in self.all().aliases if alias.model_id == model_id]:
                raise _in_use(model_id, names)
            claim.confirm()
            self._models.remove(model_id)


def _in_use(model_id: str, names: list[str]) -> ConflictError:
    return ConflictError(
        "model_in_use",
        f"Model {model_id} cannot be deleted while an alias points to it. "
        f"First move or delete {quote_some(names)}, under /aliases.",
        field="model_id",
    )


def _key(name: str) -> str:
    escaped = re.sub("[A-Z]", lambda capital: f"!{capital[0].lower()}", name)
    return f"aliases/{escaped}.jsonl"


def _name(key: str) -> str:
    return re.sub("!([a-z])", lambda escape: escape[1].upper(), PurePosixPath(key).stem)
