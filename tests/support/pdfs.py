"""Small PDF files, made to order."""

from io import BytesIO

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from support.sites import Reply

SCAN = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q"


def column(*lines, left=72):
    """What draws these lines. An empty one leaves a gap."""
    return f"BT /F1 10 Tf 12 TL {left} 720 Td " + "".join(f"({line}) Tj T* " for line in lines) + "ET "


def xmp(attributes="", elements=""):
    return f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:tdm="http://www.w3.org/ns/tdmrep/" xmlns:cc="http://creativecommons.org/ns#"
        xmlns:dc="http://purl.org/dc/elements/1.1/" {attributes}>{elements}</rdf:Description>
        </rdf:RDF></x:xmpmeta><?xpacket end="w"?>"""


def pdf(*pages, info=None, metadata=None, **encryption):
    writer = PdfWriter()
    font = _names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica", Encoding="/WinAnsiEncoding")
    for drawing in pages:
        page = writer.add_blank_page(612, 792)
        page[NameObject("/Resources")] = _names(Font=_names(F1=font))
        page.replace_contents(_stream(drawing.encode("cp1252")))
    writer.add_metadata(info or {})
    if metadata:
        writer.root_object[NameObject("/Metadata")] = writer._add_object(_stream(metadata.encode()))
    if encryption:
        writer.encrypt(
            **{"user_password": "", "owner_password": "owner", "algorithm": "AES-128"} | encryption
        )
    writer.write(file := BytesIO())
    return Reply(file.getvalue(), type="application/pdf")


def _names(**entries):
    return DictionaryObject(
        {
            NameObject(f"/{key}"): NameObject(one) if isinstance(one, str) else one
            for key, one in entries.items()
        }
    )


def _stream(data):
    stream = DecodedStreamObject()
    stream.set_data(data)
    return stream.flate_encode()
