"""Puts a question of approval to the person through an MCP host's own dialog."""

from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext

from boxmaker.bxcore.text import Json, digest
from boxmaker.bxctl.link.outbox import Outbox

APPROVE, REFUSE = "Approve", "Refuse"
FIELD = "change"
# The choice is required: some hosts accept a form that asks for nothing, with nobody there.
FORM = {
    "type": "object",
    "properties": {FIELD: {"type": "string", "title": "This change", "enum": [APPROVE, REFUSE]}},
    "required": [FIELD],
}


async def ask(
    outbox: Outbox,
    request: ServerRequestContext[Any],
    call: types.CallToolRequestParams,
    ticket: Json,
    question: str,
) -> bool | types.InputRequiredResult | None:
    """Returns the person's answer, None if nobody gave one, or what has the host ask and call again."""
    if call.request_state:
        is_answer = ticket.get("asked") == digest(question, length=64)
        return _choice((call.input_responses or {}).get(FIELD)) if is_answer else None
    capabilities = request.session.client_capabilities
    if not (capabilities and capabilities.elicitation):
        return None
    if request.session.can_send_request:
        try:
            return _choice(await request.session.elicit_form(question, FORM))
        except MCPError:
            return None
    # The call comes again with this ticket, and over HTTP to another server.
    state = outbox.issue_ticket(ticket | {"asked": digest(question, length=64)})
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
