"""How much memory an object holds."""

import gc
import sys
from collections.abc import Callable, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np


def held_bytes(root: object, measured: Mapping[type, Callable[[Any], int]]) -> int:
    """Add up all that can be reached from `root`, each once. Objects of a `measured` type give their own size."""
    seen, waiting, total = set(), [root], 0
    while waiting:
        each = waiting.pop()
        if id(each) in seen or isinstance(each, type | ModuleType):
            continue
        seen.add(id(each))
        if type(each) in measured:
            total += measured[type(each)](each)
        elif isinstance(each, np.ndarray) and isinstance(each.base, np.ndarray):
            waiting.append(each.base)
        elif isinstance(each, np.ndarray):
            total += each.nbytes
        elif isinstance(each, FunctionType):
            waiting += each.__closure__ or ()
        else:
            total += sys.getsizeof(each)
            waiting += gc.get_referents(each)
    return total
