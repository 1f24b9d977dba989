"""The language of a text, judged on its prose alone."""

import re
from collections import defaultdict
from functools import cache
from typing import Any

from mannerly import extras
from mannerly.corpus.code_spans import prose

SAMPLE_PIECES = 6
PIECE_LENGTH = 400
MIN_CONFIDENCE = 0.4

_URL = re.compile(r"https?://[!-~]+")
_MACROLANGUAGES = {
    "wuu": "zh",
    "yue": "zh",
    "ary": "ar",
    "arz": "ar",
    "uzs": "uz",
    "sdh": "ku",
    "gug": "gn",
    "kik": "ki",
    "fuv": "ff",
    "ltg": "lv",
}
"""The model's ISO 639-3 labels that fall under an ISO 639-1 code."""


def language(text: str) -> str | None:
    """An ISO 639-1 code; None if there is too little prose to tell, or its language has no such code."""
    odds: defaultdict[str, float] = defaultdict(float)
    for label, probability in _identifier().rank(_sample(text)):
        odds[_MACROLANGUAGES.get(label, label)] += probability
    best = max(odds, key=odds.__getitem__)
    return best if len(best) == 2 and odds[best] >= MIN_CONFIDENCE else None


def _sample(text: str) -> str:
    """Pieces from all through the prose, so that a foreign abstract or bibliography does not decide."""
    words = " ".join(_URL.sub(" ", prose(text)).split())
    if len(words) <= SAMPLE_PIECES * PIECE_LENGTH:
        return words
    step = len(words) // SAMPLE_PIECES
    return " ".join(words[n * step : n * step + PIECE_LENGTH] for n in range(SAMPLE_PIECES))


@cache
def _identifier() -> Any:
    with extras.needs("corpus", "Telling languages apart"):
        import numpy as np
        from py3langid.langid import MODEL_FILE, LanguageIdentifier

    class OneThreadIdentifier(LanguageIdentifier):  # type: ignore[misc]
        """Scores with einsum: `@` calls BLAS, which would run a thread per core in every worker."""

        def _sparse_score(self, visits: dict[int, int], table: Any) -> Any:
            weights = np.log1p(np.array(list(visits.values()), dtype=np.float32))
            return np.einsum("f,fl->l", weights, table[list(visits)].astype(np.float32)) + self.nb_pc

    return OneThreadIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
