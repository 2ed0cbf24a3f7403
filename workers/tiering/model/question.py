"""Says what is asked of a model, and how that can fail."""

import re
from typing import Any, NamedTuple

from boxmaker.bxcore.errors import Code, Failure

_CAUSES = {
    r"\b40[13]\b|log ?in\b|logged|auth|api.?key": "it is not logged in, or its key was refused",
    r"\b429\b|rate.?limit|usage limit|quota|credit": "its rate limit or quota is used up",
    r"(unknown|unexpected) (option|argument)": "it does not know our options; upgrade it",
    r"\b404\b|model.{0,60}not (found|exist)": "it knows no such model or path",
}
_OVERFLOW = r"context.?(length|window|size)|too (long|large)|too many tokens"
_FILTERED = r"content.?(filter|management|policy)|usage polic"


class Question(NamedTuple):
    instructions: str
    text: str
    schema: dict[str, Any]


class Unusable(Failure):
    """This question got no answer that can be used. Another one may."""

    def __init__(self, text: str) -> None:
        super().__init__(Code.MODEL, text)


class Unreachable(Failure):
    """The model was not asked, and no other question would fare better now."""

    def __init__(self, text: str) -> None:
        super().__init__(Code.MODEL, text)


def refusal(what: str, complaint: str) -> Failure:
    """Names the cause of a server's or a program's complaint, in our own words."""
    if re.search(_OVERFLOW, complaint, re.IGNORECASE):
        return Unusable(f"{what}: the request is too long for the model; lower `max_characters`")
    if re.search(_FILTERED, complaint, re.IGNORECASE):
        return Unusable(f"{what}: its content filter refuses the request")
    causes = [cause for sign, cause in _CAUSES.items() if re.search(sign, complaint, re.IGNORECASE)]
    causes += (f"it objects to `{name}`" for name in re.findall(r'"param": ?"([a-z_.]{1,40})"', complaint))
    return Unreachable(": ".join([what, *causes[:1]]))


def too_slow(seconds: float) -> Failure:
    return Unusable(f"it gave no answer in {seconds:g} seconds")
