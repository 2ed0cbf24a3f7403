"""This is the one version check: `bxctl` names its release in each request, and an older service refuses."""

RELEASE = 3  # as in the package's version, 0.RELEASE.x


def is_outdated(code: str | None, text: str) -> bool:
    """Tells whether a reply is an older service's. It goes by the wording: older ones have no code for it."""
    return code == "bad-request" and any(sign in text for sign in ("release`", "`$.op`", "has no op"))
