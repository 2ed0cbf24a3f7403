"""Defines the errors that reach a user, sorted by what the caller should do."""

from enum import StrEnum


class Code(StrEnum):
    """Says why a request failed, for programs."""

    # Sending it again cannot help.
    BAD_REQUEST = "bad-request"
    TOO_LARGE = "too-large"
    REFUSED = "refused"
    NOT_CONFIRMED = "not-confirmed"
    BAD_MODEL = "bad-model"
    # It depends on what memory holds.
    NOT_ALLOWED = "not-allowed"
    NOT_FOUND = "not-found"
    STALE = "stale"
    FULL = "full"
    CONFLICT = "conflict"
    # It may work later.
    BUSY = "busy"
    TIMEOUT = "timeout"
    UNAVAILABLE = "unavailable"
    MODEL = "model"
    # The owner must act.
    NOT_RUNNING = "not-running"
    OFF = "off"
    MISCONFIGURED = "misconfigured"
    STORAGE = "storage"
    FAILED = "failed"
    INTERNAL = "internal"

    @classmethod
    def _missing_(cls, value: object) -> "Code":
        return cls.FAILED  # a later release's code


class Failure(Exception):
    """This is a request that cannot be carried out. `text` names the cause; `code` is for programs."""

    def __init__(self, code: Code, text: str) -> None:
        super().__init__(text)
        self.code = code
        self.text = text


class Misconfigured(Failure):
    """Settings are bad or a file is damaged: trying again cannot help until the owner has mended it."""

    def __init__(self, text: str) -> None:
        super().__init__(Code.MISCONFIGURED, text)


class ChangedByOthers(BaseException):
    """Another program has changed a log. The worker ends, and its next start reads the log as it is now."""


class ServiceUnavailable(ConnectionError):
    """memoryd could not be reached, or gave no answer in time."""


def explain(error: OSError) -> str:
    """Words an operating system's error as `PATH: cause`, without its number."""
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}" if error.filename else cause
