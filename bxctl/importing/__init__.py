"""`bxctl import`: bringing another agent's memory along, through the agent socket."""
