"""One page at a time, as Markdown: for `mannerly fetch`, and for agents through `mannerly mcp`."""
