"""Formulas as TeX: from the source that the page carries, or else from its MathML."""

import re

from selectolax.lexbor import LexborNode

from mannerly.parse.maintext.dom import Attributes

TAGS = frozenset({"math", "img", "script"})
MAX_DEPTH = 50
"""MathML that lies deeper is written as its bare symbols."""

_IMAGE_CLASS = re.compile(r"(?:^|\s)(?:math|tex|latex|mwe-math\S*|formula(?:Inl|Dsp))(?:\s|$)")
_DELIMITED = re.compile(r"\$+(.*?)\$+|\\\((.*)\\\)|\\\[(.*)\\\]")
_FORMS = {
    "mfrac": r"\frac{{{}}}{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msup": "{}^{{{}}}",
    "msub": "{}_{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "munder": r"\underset{{{1}}}{{{0}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
}
_SYMBOLS = str.maketrans(
    {"\\": r"\backslash "}
    | {char: "\\" + char for char in "{}$%#&_"}
    | dict.fromkeys("\u2061\u2062\u2063\u2064", " ")
)
_UNSHOWN = frozenset({"annotation", "annotation-xml", "mphantom"})


def source(node: LexborNode, tag: str, attributes: Attributes) -> str:
    """The TeX of a formula, without delimiters. Empty if the element is none."""
    if tag == "math":
        annotation = node.css_first("annotation[encoding='application/x-tex']")
        tex = annotation.text() if annotation else attributes.get("alttext") or _from_mathml(node, 0)
    elif tag == "img":
        tex = (_IMAGE_CLASS.search(attributes.get("class") or "") and attributes.get("alt")) or ""
    else:  # MathJax 2, which may have put MathML of its own beside it
        is_source = (attributes.get("type") or "").startswith("math/tex") and "id" not in attributes
        tex = node.text() if is_source else ""
    tex = " ".join(tex.split())
    delimited = _DELIMITED.fullmatch(tex) if len(tex) < 10_000 else None
    return "".join(delimited.groups("")).strip() if delimited else tex


def _from_mathml(node: LexborNode, depth: int) -> str:
    tag = node.tag or ""
    children = [child for child in node.iter() if child.is_element_node and child.tag not in _UNSHOWN]
    if not children or depth >= MAX_DEPTH:
        text = node.text(separator=" ", strip=True).translate(_SYMBOLS)
        return rf"\text{{ {text} }}" if tag == "mtext" and text else text
    parts = [_from_mathml(child, depth + 1) for child in children]
    if tag in _FORMS and len(parts) == (3 if tag in ("msubsup", "munderover") else 2):
        if tag == "mfrac" and node.attrs.get("linethickness") in ("0", "0pt", "0px", "0em"):
            return rf"{{{parts[0]} \atop {parts[1]}}}"
        if _FORMS[tag].startswith("{}") and len(parts[0]) > 1 and not parts[0].isalnum():
            parts[0] = f"{{{parts[0]}}}"
        return _FORMS[tag].format(*parts)
    match tag:
        case "msqrt":
            return rf"\sqrt{{{' '.join(parts)}}}"
        case "mfenced":
            return node.attrs.sget("open", "(") + ", ".join(parts) + node.attrs.sget("close", ")")
        case "mtable":
            return r"\begin{matrix} " + r" \\ ".join(parts) + r" \end{matrix}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
    return " ".join(filter(None, parts))
