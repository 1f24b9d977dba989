"""Parsing: bytes and text in, plain values out. Nothing here opens a socket or a database."""
