"""What counts as a change of a page: its rows, or else its text. Markup changes with every request."""

import json
from hashlib import blake2b

from mannerly.gate.plan import SourcePlan
from mannerly.model import Headers
from mannerly.parse.document import Document
from mannerly.rules.tasks import ParseResult


def content_digest(source: SourcePlan, url: str, headers: Headers, body: bytes, parsed: ParseResult) -> str:
    document, extract = Document(url, headers, body), source.source.extract
    has_rows = extract and (extract.fields or extract.each) and (source.is_item(url) or not source.has_match)
    if parsed.items:
        seen = parsed.items.partition(" ")[0]
    elif not parsed.gives_rows:
        seen = json.dumps([(link.url, link.lastmod) for link in parsed.links])
    elif has_rows and source.extractor:
        seen = json.dumps([one.values for one in source.extractor.records(document.content)], default=str)
    elif page := document.readable_page:
        seen = f"{page.title}\n{page.text()}"
    else:
        return blake2b(body, digest_size=6).hexdigest()
    return blake2b(seen.encode(errors="replace"), digest_size=6).hexdigest()
