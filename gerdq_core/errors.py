"""Errors whose message is meant for the user: it names the cause and the fix."""


class GerdqError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(GerdqError, ValueError):
    """A file, label set or setting that cannot be used as it is."""


class UnsupportedFormatError(InputError):
    """A kind of file that is never read, such as a pickle."""


class TooLargeError(InputError):
    """Input past a stated limit."""


class ResourceError(GerdqError):
    """The job needs more memory than there is, or a device that is not there."""
