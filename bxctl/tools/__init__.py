"""These modules carry out a model's calls of our tools, directly or as an MCP server."""
