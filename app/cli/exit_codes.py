"""What the command's exit status means."""

from enum import IntEnum

from gerdq_core.errors import InputError


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    UNAVAILABLE = 3
    FORBIDDEN = 4
    UNFINISHED = 5
    NOT_CERTIFIED = 6
    ALERT = 7
    INTERRUPTED = 130


def exit_code(error: Exception) -> Exit:
    if isinstance(error, InputError | FileNotFoundError | FileExistsError | IsADirectoryError | NotADirectoryError):
        return Exit.BAD_INPUT
    if isinstance(error, ConnectionError):
        return Exit.UNAVAILABLE
    if isinstance(error, TimeoutError):
        return Exit.UNFINISHED
    match getattr(error, "status", None):
        case 401 | 403:
            return Exit.FORBIDDEN
        case 409:
            return Exit.UNFINISHED
        case 429 | 502 | 503 | 504 | 507:
            return Exit.UNAVAILABLE
        case 400 | 404 | 413 | 415 | 422:
            return Exit.BAD_INPUT
    return Exit.FAILED
