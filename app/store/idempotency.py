"""Requests that may be sent twice, and then make one thing."""

import json
from dataclasses import asdict, dataclass
from hashlib import sha256
from typing import Any

import sqlalchemy as sa

from gerdq_core.errors import InputError


@dataclass(frozen=True)
class Idempotency:
    """Hashes of the client's key, and of the request that it came with."""

    idempotency_key: str
    request_hash: str

    @staticmethod
    def of(key: str | None, request: object) -> "Idempotency | None":
        return Idempotency(_hash(key), _hash(request)) if key else None


def key_columns(idempotency: Idempotency | None) -> dict[str, str]:
    return asdict(idempotency) if idempotency else {}


def earlier(tx: sa.Connection, table: sa.Table, idempotency: Idempotency | None) -> sa.Row[Any] | None:
    """The row that an earlier request with this key made."""
    if idempotency is None:
        return None
    row = tx.execute(sa.select(table).where(table.c.idempotency_key == idempotency.idempotency_key)).first()
    if row and row.request_hash != idempotency.request_hash:
        what = table.name.removesuffix("s").replace("_", " ")
        raise InputError(f"This Idempotency-Key made {what} {row.id} from a different request; use a new key.")
    return row


def _hash(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
