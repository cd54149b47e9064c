"""The signature of a webhook, for its sender and its receiver."""

import hmac
import json
import re
import time
from typing import Any

from gerdq_core.errors import InputError

SIGNATURE_HEADER = "GERDQ-Signature"


def sign(body: bytes, secret: str, sent_at: int) -> str:
    digest = hmac.new(secret.encode(), b"%d.%b" % (sent_at, body), "sha256").hexdigest()
    return f"t={sent_at},v1={digest}"


def verify_webhook(body: bytes, signature: str | None, secret: str, *, max_age: float = 300) -> dict[str, Any]:
    """The event in a webhook's raw body, if its `GERDQ-Signature` is right and at most `max_age` seconds old."""
    found = re.fullmatch(r"t=([0-9]{1,12}),v1=[0-9a-f]{64}", signature or "")
    if not (secret and found and hmac.compare_digest(found[0], sign(body, secret, int(found[1])))):
        raise InputError("The webhook's signature is wrong; pass the body as it came, and the server's secret.")
    if abs(time.time() - int(found[1])) > max_age:
        raise InputError(f"The webhook was not signed within {max_age:g} seconds of now; it may be a replay.")
    return json.loads(body)
