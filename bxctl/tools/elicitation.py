"""Puts a question of approval to the person through an MCP host's own dialog."""

import os
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext

from boxmaker.bxcore.text import Json

APPROVE, REFUSE = "Approve", "Refuse"
FIELD = "change"
# The choice is required: some hosts accept a form that asks for nothing, with nobody there.
FORM = {
    "type": "object",
    "properties": {FIELD: {"type": "string", "title": "This change", "enum": [APPROVE, REFUSE]}},
    "required": [FIELD],
}


class Elicitor:
    def __init__(self) -> None:
        self._waiting: dict[
            str, tuple[Json, str]
        ] = {}  # each call's ticket and question, until it comes again

    def ticket_of(self, call: types.CallToolRequestParams) -> Json | None:
        """Finds the ticket of a call that comes again with its answer, and used its own up the first time."""
        waiting = self._waiting.get(call.request_state or "")
        return waiting[0] if waiting else None

    async def ask(
        self,
        request: ServerRequestContext[Any],
        call: types.CallToolRequestParams,
        ticket: Json,
        question: str,
    ) -> bool | types.InputRequiredResult | None:
        """Returns the person's answer, None if nobody gave one, or what has the host ask and call again."""
        if waiting := self._waiting.pop(call.request_state or "", None):
            return _choice((call.input_responses or {}).get(FIELD)) if waiting[1] == question else None
        capabilities = request.session.client_capabilities
        if not (capabilities and capabilities.elicitation):
            return None
        if request.session.can_send_request:
            try:
                return _choice(await request.session.elicit_form(question, FORM))
            except MCPError:
                return None
        self._waiting[state := os.urandom(16).hex()] = ticket, question
        form = types.ElicitRequestFormParams(message=question, requested_schema=FORM)
        return types.InputRequiredResult(
            input_requests={FIELD: types.ElicitRequest(params=form)}, request_state=state
        )


def _choice(answer: object) -> bool | None:
    """Reads the person's choice. A host also declines and cancels by itself, which is no answer."""
    chosen = (
        (answer.content or {}).get(FIELD)
        if isinstance(answer, types.ElicitResult) and answer.action == "accept"
        else None
    )
    return chosen == APPROVE if chosen in (APPROVE, REFUSE) else None
