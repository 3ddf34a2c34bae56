"""Announcements of changes that take several steps.

    claims/<id of the claim>.<id of the item>.<purpose>

A claim keeps a rival change away, and tells the sweeper where a crash may have left files. It is
an empty file, so it fits on a disk that has no room for data. No claim is ever taken over, which
neither a folder nor a create-only put could do safely: it just stops counting as it ages.
"""

import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from pcr_service.errors import StoreError, StoreFullError, StoreUnavailableError, UnavailableError
from pcr_service.records.ids import new_id, seconds_since
from pcr_service.storage.blobs import Blobs

Purpose = Literal["save", "delete", "alias"]

# A holder gives up after a third of either time. The rest allows for its last write to land, and
# for clocks that differ.
_EXCLUSIVE_SECONDS = 45.0
ABANDONED_SECONDS = 900.0
WAIT_SECONDS = 2.0

_KEY = re.compile(r"claims/([0-9a-f]{32})\.([0-9a-f]{32})\.([a-z]+)")


@dataclass(frozen=True)
class Claim:
    claim_id: str
    item_id: str
    purpose: str

    @property
    def key(self) -> str:
        return f"claims/{self.claim_id}.{self.item_id}.{self.purpose}"

    @property
    def age(self) -> float:
        return seconds_since(self.claim_id)

    def confirm(self) -> None:
        """Call before the step that counts: a holder that has stalled must not take it."""
        lifetime = ABANDONED_SECONDS if self.purpose == "save" else _EXCLUSIVE_SECONDS
        if self.age > lifetime / 3:
            raise StoreUnavailableError


class Claims:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    @contextmanager
    def hold(self, item_id: str, purpose: Purpose) -> Iterator[Claim]:
        claim = Claim(new_id(datetime.now(UTC)), item_id, purpose)
        try:
            self._blobs.put(claim.key, b"")
        except StoreFullError:
            # Deleting is how room is made, and its rival has no room for a claim either.
            if purpose != "delete":
                raise
        try:
            yield claim
        except StoreUnavailableError:
            raise  # a write may yet land, so the claim is left to age
        except BaseException:
            self.release(claim)
            raise
        self.release(claim)

    @contextmanager
    def hold_against(self, item_id: str, purpose: Purpose, *, rival: Purpose) -> Iterator[Claim]:
        """Each side writes its claim before it looks for the other's, so one at least yields."""
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            with self.hold(item_id, purpose) as claim:
                if not self._is_held(item_id, rival):
                    yield claim
                    return
            time.sleep(random.uniform(0.01, 0.2))  # noqa: S311 - only to fall out of step
        raise UnavailableError(
            "model_busy", f"Another request is changing model {item_id}. Try again soon."
        )

    def abandoned(self) -> list[Claim]:
        return [claim for claim in self._all() if claim.age > ABANDONED_SECONDS]

    def release(self, claim: Claim) -> None:
        with suppress(StoreError):  # the change itself stands, and the sweeper will come by
            self._blobs.delete(claim.key)

    def _is_held(self, item_id: str, purpose: Purpose) -> bool:
        return any(
            (claim.item_id, claim.purpose) == (item_id, purpose) and claim.age < _EXCLUSIVE_SECONDS
            for claim in self._all()
        )

    def _all(self) -> list[Claim]:
        matches = map(_KEY.fullmatch, self._blobs.keys("claims"))
        return [Claim(*match.groups()) for match in matches if match]
