"""The errors that reach a user, sorted by what the caller should do."""


class Failure(Exception):
    """A request that cannot be carried out. `text` names the cause; `code` is for programs."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        self.code = code
        self.text = text


class Misconfigured(Failure):
    """Bad settings or a damaged file: trying again cannot help until the owner has mended it."""

    def __init__(self, text: str) -> None:
        super().__init__("misconfigured", text)


class ServiceUnavailable(ConnectionError):
    """memoryd could not be reached, or gave no answer in time."""


def explain(error: OSError) -> str:
    """An operating system's error as `PATH: cause`, without its number."""
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}" if error.filename else cause
