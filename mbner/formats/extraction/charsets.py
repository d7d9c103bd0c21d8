"""Decoding of text in the character set that its file or its MIME header declares."""

import codecs

from mbner.formats.extraction.base import ExtractionError

# Programs write these labels for Microsoft's supersets, as the WHATWG Encoding Standard records.
_CODEC_BY_LABEL = {
    **dict.fromkeys(("iso-8859-1", "iso8859-1", "latin1", "latin-1"), "cp1252"),
    **dict.fromkeys(("gb2312", "gbk", "x-gbk"), "gb18030"),
    **dict.fromkeys(("euc-kr", "ks_c_5601-1987"), "cp949"),
    **dict.fromkeys(("shift_jis", "shift-jis", "x-sjis", "windows-31j"), "cp932"),
    **dict.fromkeys(("tis-620", "windows-874"), "cp874"),
    "iso-8859-8-i": "iso-8859-8",
    "iso-8859-9": "cp1254",
}


def get_codec_name(label: str | None) -> str | None:
    """Return Python's codec for a declared character set, or None if `label` names none.

    ASCII gives None too: it is the label that programs write by default, whatever the content.
    """
    label = (label or "").lower()
    try:
        name = codecs.lookup(_CODEC_BY_LABEL.get(label, label)).name
        "".encode(name)  # Raises LookupError for a codec such as base64.
    except (LookupError, ValueError):
        return None
    return None if name == "ascii" else name


def decode_text(data: bytes, encoding: str) -> str:
    """Decode `data` without its byte-order mark, or raise ExtractionError naming the line."""
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ExtractionError(
            f"line {line} is not {encoding.upper()} (byte 0x{data[error.start]:02X}). Specify the "
            'file\'s encoding, as in `encoding="cp1252"`, latin-1 or utf-16.'
        ) from None
