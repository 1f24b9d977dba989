"""What XMP metadata says of a file's use: a TDMRep reservation, and a licence."""

from lxml import etree

from mannerly.parse.xml_repair import root_of

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_AS_META = {
    ("www.w3.org/ns/tdmrep", "reservation"): "tdm-reservation",
    ("www.w3.org/ns/tdmrep", "policy"): "tdm-policy",
    ("creativecommons.org/ns", "license"): "license",
    ("purl.org/dc/terms", "license"): "license",
    ("purl.org/dc/elements/1.1", "rights"): "rights",
    ("ns.adobe.com/xap/1.0/rights", "WebStatement"): "rights",
    ("ns.adobe.com/xap/1.0/rights", "UsageTerms"): "rights",
}


def rights(packet: bytes) -> list[tuple[str, str]]:
    """Each statement, under the name that a meta tag has for it. A property is an attribute or an element."""
    root, found = root_of(packet), []
    for subject in () if root is None else root.iterfind(f".//{_RDF}Description"):
        elements = ((child.tag, _value(child)) for child in subject if isinstance(child.tag, str))
        for tag, value in [*subject.attrib.items(), *elements]:
            space, _, name = str(tag).partition("://")[2].partition("}")
            if (meta := _AS_META.get((space.rstrip("/#"), name))) and value.strip():
                found.append((meta, str(value).strip()))
    return found


def _value(element: etree._Element) -> str:
    """A link, or else the first of its texts, of which there is one for each language."""
    texts = (str(text) for text in element.itertext() if text.strip())
    return element.get(f"{_RDF}resource") or next(texts, "")
