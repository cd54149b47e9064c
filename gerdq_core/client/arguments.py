"""The client's arguments, as a request carries them."""

import json
from typing import Any

from gerdq_core.client.replies.graphs import Graph, LabelSet, ScoreSet
from gerdq_core.client.replies.jobs import Job
from gerdq_core.errors import InputError
from gerdq_core.formats import Options


def id_of(record: Graph | Job | LabelSet | ScoreSet | str) -> str:
    if (found := record if isinstance(record, str) else record.id) is None:
        raise InputError("A dry run stores no graph; upload it without dry_run.")
    return found


def checked_key(key: str) -> str:
    if not (key.isascii() and key.isprintable() and key == key.strip()):
        raise InputError(f"An idempotency key must be printable ASCII without outer spaces, not {key!r}.")
    return key


def as_json(options: dict[str, Any]) -> str:
    """Check an upload's options here, so that a typo does not wait for a large upload to end."""
    checked = Options.of(options).to_dict()
    return json.dumps({name: checked[name] for name in options})
