import gzip
import json
from pathlib import Path

import pytest
from compatibility import story

from mannerly.store.opening import is_postgres


@pytest.fixture(params=story.FORMATS, ids=lambda folder: folder.name)
def kept(request, either_store):
    """Put a kept store in place, and give what it gave when it was made."""
    engine = "postgresql" if is_postgres(either_store) else "sqlite"
    content = gzip.decompress((request.param / f"{engine}.gz").read_bytes())
    if engine == "sqlite":
        Path(either_store).write_bytes(content)
    else:
        import psycopg

        with psycopg.connect(either_store) as connection:
            connection.execute(content)
    return json.loads((request.param / f"{engine}.json").read_text("utf-8"))
