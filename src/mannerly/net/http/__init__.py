"""The transport for HTTP/1.1, on aiohttp."""
