"""A generated shop: tables of customers, products and dated orders, and each month whether a customer then left."""

import csv
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

_CUSTOMERS, _PRODUCTS, _MONTHS = 700, 60, 14
_START = datetime(2024, 1, 1)
_MONTH = 30


def write_timeline(folder: Path, seed: int = 0) -> None:
    """Write customers.csv, products.csv, orders.csv and labels.csv.

    Each month, every customer who ordered in the two before is labelled `churned` or `stayed`, by whether the next 30
    days bring an order. The last month's labels are blank: they ask for predictions. Customers are likelier to leave
    on the free plan, and after they got a faulty product, which they often return.
    """
    rng = np.random.default_rng(seed)
    end, price = _MONTHS * _MONTH, rng.lognormal(3, 0.6, _PRODUCTS)
    joined, is_free = np.floor(rng.uniform(-120, end - 30, _CUSTOMERS)).clip(0), rng.random(_CUSTOMERS) < 0.5
    is_faulty, orders, labels = rng.random(_PRODUCTS) < 0.1, [], []
    for k in range(_CUSTOMERS):
        days, pause = [joined[k] + rng.random()], rng.lognormal(2.2, 0.5)
        while days[-1] < end:
            product = rng.integers(_PRODUCTS)
            returned = "yes" if rng.random() < (0.7 if is_faulty[product] else 0.02) else "no"
            orders.append(
                (_at(days[-1]), f"c{k}", f"p{product}", f"{price[product] * rng.integers(1, 4):.2f}", returned)
            )
            leaves = rng.random() < (0.3 if is_faulty[product] else 0.01) * (1.5 if is_free[k] else 0.5)
            days.append(np.inf if leaves else days[-1] + rng.gamma(3, pause / 3))
        for day in range(2 * _MONTH, end + 1, _MONTH):
            if any(day - 2 * _MONTH < each < day for each in days):
                label = "stayed" if any(day <= each < day + _MONTH for each in days) else "churned"
                labels.append((f"c{k}", _at(day), *((label, _at(day + _MONTH)) if day < end else ("", ""))))
    countries, plans = rng.choice(["DE", "FR", "NL", "SE"], _CUSTOMERS), np.where(is_free, "free", "plus")
    values = (f"{value:.0f}" for value in rng.lognormal(5.5, 0.6, _CUSTOMERS))
    customers = zip((f"c{k}" for k in range(_CUSTOMERS)), map(_at, joined), countries, plans, values, strict=True)
    products = ((f"p{k}", ("home", "garden", "toys")[k % 3], f"{price[k]:.2f}") for k in range(_PRODUCTS))
    folder.mkdir(parents=True, exist_ok=True)
    _write(folder / "customers.csv", "customer_id created_at country plan yearly_value", customers)
    _write(folder / "products.csv", "product_id department price", products)
    _write(folder / "orders.csv", "time customer_id product_id amount returned", sorted(orders))
    _write(folder / "labels.csv", "customer_id time label known_at", sorted(labels, key=lambda row: row[1]))


def _at(day: float) -> str:
    return f"{_START + timedelta(float(day)):%Y-%m-%d %H:%M:%S}"


def _write(file: Path, header: str, rows: Iterable[Iterable[str]]) -> None:
    with file.open("w", newline="") as opened:
        csv.writer(opened).writerows([header.split(), *rows])
