"""Rows and files, derived from the stored pages.

`rows` gives a job's rows, which `source_rows` makes from each page, and `changes` only those that a reader
has not had. `files` writes them in the format that a file's name asks for.
"""
