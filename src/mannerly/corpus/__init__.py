"""From stored pages to a text corpus, with each page's licence and provenance.

`build` runs the steps: `permissions` reads the sites' policy files, `records` makes each page a document
or an exclusion, `selection` drops copies, and `folder` puts the new files in place of the old ones.
`checkpoint` keeps what a killed build had refined.
"""
