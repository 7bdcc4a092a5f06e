"""Outside agents at the table, over MCP. `endpoint` needs the `mcp` extra."""
