"""Reports, and the parts that they share with the dashboard.

`job` and `host` build a page out of `parts`. Only `html`, `svg` and `markdown` write markup, and they
escape every piece of text, so nothing that a site sent can become markup.
"""
