"""A generated payments graph: several types of node, directed edges with amounts and times, and a rare class."""

import csv
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

_ACCOUNTS, _MERCHANTS, _DEVICES = 2400, 120, 1800
_MULE_SHARE = 0.07
_LABELS = 600
_START, _DAYS = datetime(2024, 1, 1), 365
_COUNTRIES = ("DE", "FR", "NL", "PL", "ES")
_TRADES = ("groceries", "travel", "electronics", "gift cards")

Row = tuple[str, ...]


def write_payments(folder: Path) -> None:
    """Write nodes.csv and edges.csv. Only accounts have a class, and a random quarter of them a label.

    A mule's own columns say little. It tends to receive small transfers from many accounts, to pass large ones on
    to other mules, to buy gift cards and to share a device, but ordinary accounts do each of these too.
    """
    rng = np.random.default_rng(0)
    is_mule = rng.random(_ACCOUNTS) < _MULE_SHARE
    opened = -rng.exponential(np.where(is_mule, 500, 800))
    tables = {
        "nodes.csv": [("id", "type", "label", "opened", "country", "balance", "trade"), *_nodes(is_mule, opened, rng)],
        "edges.csv": [
            ("source", "target", "type", "amount", "time"),
            *sorted(_edges(is_mule, rng), key=lambda e: e[4]),
        ],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)


def _nodes(is_mule: np.ndarray, opened: np.ndarray, rng: np.random.Generator) -> Iterator[Row]:
    labelled = rng.permutation(_ACCOUNTS) < _LABELS
    for k in range(_ACCOUNTS):
        label = ("mule" if is_mule[k] else "ok") if labelled[k] else ""
        day, balance = f"{_START + timedelta(opened[k]):%Y-%m-%d}", f"{rng.lognormal(7 - 0.3 * is_mule[k], 1.2):.2f}"
        yield f"account{k}", "account", label, day, rng.choice(_COUNTRIES), balance, ""
    for k in range(_MERCHANTS):
        yield f"merchant{k}", "merchant", "", "", rng.choice(_COUNTRIES), "", _TRADES[k % len(_TRADES)]
    for k in range(_DEVICES):
        yield f"device{k}", "device", "", "", "", "", ""


def _edges(is_mule: np.ndarray, rng: np.random.Generator) -> Iterator[Row]:
    mules = np.flatnonzero(is_mule)

    def edge(source: int, target: str, kind: str, log_amount: float | None) -> Row:
        amount = "" if log_amount is None else f"{rng.lognormal(log_amount, 1):.2f}"
        return f"account{source}", target, kind, amount, f"{_START + timedelta(rng.uniform(0, _DAYS)):%Y-%m-%d %H:%M}"

    for k, mule in enumerate(is_mule):
        for payer in rng.integers(_ACCOUNTS, size=rng.poisson(rng.gamma(3, 1.4 if mule else 0.8))):
            yield edge(payer, f"account{k}", "transfer", 3.7 if mule else 4.2)
        for payee in rng.choice(mules if mule else _ACCOUNTS, rng.poisson(0.7 if mule else 0.2)):
            yield edge(k, f"account{payee}", "transfer", 6)
        for merchant in rng.integers(_MERCHANTS, size=rng.poisson(2)):
            gift_cards = merchant - merchant % len(_TRADES) + len(_TRADES) - 1
            yield edge(k, f"merchant{gift_cards if mule and rng.random() < 0.3 else merchant}", "purchase", 3.5)
        for _ in range(1 + (rng.random() < 0.3)):
            yield edge(k, f"device{rng.integers(20 if mule and rng.random() < 0.4 else _DEVICES)}", "login", None)
