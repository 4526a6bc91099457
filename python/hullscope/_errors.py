"""The library's exceptions. Bad input is a plain `ValueError`."""


class Error(RuntimeError):
    """The base of hullscope's own exceptions."""


class DeviceError(Error):
    """The requested device is missing, or a call to it failed."""


class OutOfMemory(Error, MemoryError):
    """The device's memory, or `memory_limit`, is too small for the job."""


class Cancelled(Error):
    """The `progress` function returned False."""


class TimeLimitExceeded(Error, TimeoutError):
    """`max_seconds` passed during a job that has no partial answer."""
