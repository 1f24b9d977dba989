"""Parsing: bytes and text in, plain values out. Nothing here opens a socket or a database.

- From bytes to text: `codings`, `media`, `charsets` with `declarations` and `guess`, `script_warnings`.
- One response: `document` gives its `html` (by way of `markup`), `jsons`, `xml` or `pdf`, and `view` shows it
  to a user's function. Also `headers`, `stand_ins` and `rendered`.
- Where it leads: `urls`, `url_template`, `pagers`; `sitemaps` and `feeds`, with `entries` and `feed_terms`.
- Its fields: `fields` and `field_rule`, found by `selectors`, `xpath` or `linked_data` (in `loose_json`),
  and read by `field_text`, `numbers` and `dates`.
- Its text: `document_text` and `maintext`.
- A user's files: `url_list`, from `saved_text`, `delimited` or a `workbook`; `warc`, with `unpack` and
  `archived`.
"""
