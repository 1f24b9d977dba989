"""Bodies outside the database, in large files that never change.

A body is committed to the database with its page, and moved behind the crawl. So no turn at the gate waits
for a folder or a bucket, and a kill can only leave a file that no body needs.

- `places` and `bucket` read and write the files; `choosing` gives a store its place, and `ownership`
  keeps its copies off it.
- `entries` knows where each body is, and `states` takes each pack from its draft to its deletion.
- `packer` writes packs and `reading` reads them.
"""
