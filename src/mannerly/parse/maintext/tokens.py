"""The words that the model reads: those in a box's id and classes, and those that open a block."""

import re
from functools import lru_cache
from string import ascii_uppercase, digits, punctuation

from mannerly.parse.maintext.blocks import Block

FIRST_WORDS = 6
KINDS = {
    "comments": "comment comments commentlist kommentar kommentare commentaire commentaires comentario "
    "comentarios commenti respond disqus replies",
    "reviews": "review reviews rating ratings testimonial testimonials",
    "related": "related recommended recommendations popular recent latest similar trending upsell more",
    "offers": "newsletter subscribe subscription signup cta promo banner ad ads advert advertisement "
    "sponsored share sharing social follow",
    "notices": "cookie cookies consent gdpr modal popup overlay drawer cart login",
    "menus": "nav navbar navigation menu megamenu submenu breadcrumb breadcrumbs dropdown pagination toolbar",
    "footers": "footer contentinfo copyright colophon sidebar aside complementary rail",
    "bylines": "author byline meta date tag tags bio caption credit",
    "bodies": "entry article post story prose richtext rte wysiwyg markdown description",
    "mains": "main",
    "threads": "forum forums thread topic message reply answer cooked postbody",
    "goods": "product products price collection",
    "cards": "card cards tile teaser carousel slide slider swiper",
    "questions": "faq faqs accordion",
}
"""Kinds of thing that a name may stand for. The model learns what each is worth."""

_KIND_BITS = {word: 1 << n for n, words in enumerate(KINDS.values()) for word in words.split()}
_NAME = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_MARKS = "".join(mark for mark in punctuation if mark not in "$%|")
_FOLDED = bytes.maketrans(
    (ascii_uppercase + digits + _MARKS).encode(),
    (ascii_uppercase.lower() + "0" * 10 + " " * len(_MARKS)).encode(),
)


@lru_cache(maxsize=16_384)
def names(tag: str, said: str) -> tuple[tuple[str, ...], int]:
    """A box's tokens, and a bit for each of the `KINDS` among them."""
    found = dict.fromkeys([f"<{tag}>", *" ".join(_NAME.findall(said)).lower().split()])
    return tuple(found), sum({_KIND_BITS[word] for word in found.keys() & _KIND_BITS.keys()})


def words(text: str) -> str:
    """In lower case, with each digit a zero and punctuation a space. Bytes are much the quickest to map."""
    return text.encode(errors="replace").translate(_FOLDED).decode()


def first_words(blocks: list[Block]) -> list[list[str]]:
    openings = words("\0".join([block.text[:48] for block in blocks]))
    return [opening.split()[:FIRST_WORDS] for opening in openings.split("\0")]
