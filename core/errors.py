"""Failures that a user can mend. Each message is one line with the cause and the remedy."""


class DcspcError(Exception):
    """Base class. `status` names the gRPC status code that the server answers with."""

    status = "INTERNAL"


class InputError(DcspcError, ValueError):
    """The data, a path or a setting cannot be used as given."""

    status = "INVALID_ARGUMENT"


class ImageError(InputError):
    """One image cannot be read. Batches report it in that image's row and go on."""


class LimitError(InputError):
    """A request is larger than a stated limit."""

    status = "RESOURCE_EXHAUSTED"


class ModelError(DcspcError):
    """A model folder is missing, damaged, too new, or cannot be written."""

    status = "FAILED_PRECONDITION"


class ModelChangedError(DcspcError):
    """The server no longer has the model that a call began with."""

    status = "ABORTED"


class NotFoundError(DcspcError):
    """A request names a model that the server does not have."""

    status = "NOT_FOUND"


class AccessError(DcspcError):
    """The bearer token is missing or wrong."""

    status = "UNAUTHENTICATED"


class DeviceError(DcspcError):
    """The device that was asked for does not work."""


class TrainingError(DcspcError):
    """Training could not reach a sound model."""


class ServerError(DcspcError):
    """The server cannot start, cannot be reached, or failed a call."""

    status = "UNAVAILABLE"


def first_line(error: BaseException) -> str:
    """A library's complaint, cut to fit in a one-line message."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def error_for(status: str) -> type[DcspcError]:
    """The class that a gRPC status stands for."""
    known = (InputError, LimitError, ModelChangedError, AccessError)
    return next((one for one in known if one.status == status), ServerError)
