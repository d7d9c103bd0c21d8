"""The subject and body of an e-mail message. Attachments are listed, and not read."""

import binascii
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import Message
from email.utils import getaddresses
from itertools import groupby
from typing import Any, cast

from mbner import limits
from mbner.formats.extraction.base import ExtractedText, ExtractionError, clean_metadata
from mbner.formats.extraction.charsets import get_codec_name
from mbner.formats.extraction.dates import parse_mail_date
from mbner.formats.extraction.html import find_declared_encoding, parse_html
from mbner.formats.extraction.text_builder import BLOCK
from mbner.formats.notices import quote_value

_ENCRYPTED_TYPES = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_PGP_MESSAGE_START = "-----BEGIN PGP MESSAGE-----"
# Parts that are for the mail program, and that it does not show as attachments.
_PROTOCOL_TYPE = re.compile(r".*-signature|message/(delivery-status|disposition-notification)")
_ENCODED_WORD_CHARSET = re.compile(r"=\?([\w-]+)(?=\?[bq]\?)", re.IGNORECASE)
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]+$", re.MULTILINE)
_QUOTE_PREFIX = re.compile(r"(?:> ?)*+")
_SIGNATURE_SEPARATOR = "-- "


def extract_mail(data: bytes, encoding: str | None = None) -> Iterator[ExtractedText]:
    """Yield the message. `encoding` applies where it declares none; the default is UTF-8."""
    data = data.removeprefix(BOM_UTF8).lstrip().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        # The default policy parses every header on each access, which is several times slower.
        message = message_from_bytes(data, policy=policy.compat32)
    except RecursionError:
        raise _make_nesting_error() from None
    if not message.keys():
        raise ExtractionError(
            "this is not an e-mail message: it does not start with a header such as From:. "
            "Specify its `format`."
        )
    extractor = _MessageExtractor(encoding or "utf-8")
    text = extractor.extract_message_text(message, depth=0)
    yield ExtractedText(text, extractor.extract_metadata(message), extractor.notices)


def _make_nesting_error() -> ExtractionError:
    return ExtractionError(
        f"MIME parts are nested more than {limits.MAX_NESTING_DEPTH} deep, which is the limit."
    )


def _make_encryption_error() -> ExtractionError:
    return ExtractionError(
        "the message is encrypted, or wrapped in S/MIME. Save a decrypted copy from a mail program."
    )


class _MessageExtractor:
    """Extracts one message, collecting its notices and the names of its attachments."""

    def __init__(self, default_encoding: str) -> None:
        self.notices: list[tuple[str, str]] = []
        self._attachment_names: list[str] = []
        self._default_encoding = default_encoding

    def extract_message_text(self, message: Message, depth: int) -> str:
        """Return the subject and the body as separate blocks."""
        subject = self._decode_words(self._get_header(message, "subject"))
        return BLOCK.join(filter(None, [subject, self._extract_part_text(message, depth)]))

    def extract_metadata(self, message: Message) -> dict[str, Any]:
        """Return the headers of `message`, and the attachments seen by `extract_message_text`."""
        return clean_metadata(
            subject=self._decode_words(self._get_header(message, "subject")),
            sender=", ".join(self._list_addresses(message, "from")),
            recipients=self._list_addresses(message, "to") + self._list_addresses(message, "cc"),
            date=parse_mail_date(self._get_header(message, "date")),
            message_id=self._get_header(message, "message-id"),
            attachments=self._attachment_names,
        )

    def _extract_part_text(self, part: Message, depth: int) -> str:
        if depth > limits.MAX_NESTING_DEPTH:
            raise _make_nesting_error()
        content_type = part.get_content_type()
        if content_type in _ENCRYPTED_TYPES and depth == 0:
            raise _make_encryption_error()
        if _PROTOCOL_TYPE.fullmatch(content_type):
            return ""
        if part.is_multipart() and content_type not in _ENCRYPTED_TYPES:
            return self._extract_container_text(part, depth + 1)
        is_text = content_type in ("text/plain", "text/html")
        if part.get_content_maintype() == "multipart" and content_type not in _ENCRYPTED_TYPES:
            is_text = True
            self.notices.append(("undecodable", "a multipart lacks its boundary, and is read raw."))
        if is_text and part.get_content_disposition() != "attachment":
            return self._extract_body_text(part)
        self._record_attachment(part)
        return ""

    def _extract_container_text(self, container: Message, depth: int) -> str:
        parts = cast(list[Message], container.get_payload())
        if container.get_content_maintype() == "message":  # A forwarded message.
            texts = (self.extract_message_text(part, depth) for part in parts)
        elif container.get_content_subtype() == "alternative":
            # RFC 2046: the last alternative is the most faithful. The first may be only a link.
            texts = (self._extract_part_text(part, depth) for part in reversed(parts))
            return next(filter(None, texts), "")
        else:
            texts = (self._extract_part_text(part, depth) for part in parts)
        return BLOCK.join(filter(None, texts))

    def _extract_body_text(self, part: Message) -> str:
        data = _decode_transfer_encoding(part)
        codec = get_codec_name(part.get_content_charset())
        if part.get_content_subtype() == "html":
            return parse_html(self._decode_bytes(data, codec or find_declared_encoding(data))).text
        text = self._decode_bytes(data, codec)
        if text.lstrip().startswith(_PGP_MESSAGE_START):
            raise _make_encryption_error()
        return _format_plain_body(
            text,
            is_flowed=str(part.get_param("format")).lower() == "flowed",
            deletes_space=str(part.get_param("delsp")).lower() == "yes",
        )

    def _record_attachment(self, part: Message) -> None:
        is_embedded_image = part.get_content_maintype() == "image" and "content-id" in part
        if is_embedded_image and part.get_content_disposition() != "attachment":
            return
        name = self._decode_words(part.get_filename() or part.get_content_type())
        self._attachment_names.append(name)
        message = f"the attachment {quote_value(name)} is not read. Save it as a file to read it."
        self.notices.append(("attachment", message))

    def _get_header(self, message: Message, name: str) -> str:
        """Return the values of the header `name` on one line, with encoded words undecoded."""
        values = (value for key, value in message.raw_items() if key.lower() == name)
        data = ", ".join(values).encode("ascii", "surrogateescape")
        if not data.isascii():  # 8-bit text, which is UTF-8 (RFC 6532) unless the body differs.
            codec_names = filter(None, map(get_codec_name, message.get_charsets()))
            return " ".join(self._decode_bytes(data, next(codec_names, None)).split())
        return " ".join(data.decode().split())

    def _list_addresses(self, message: Message, name: str) -> list[str]:
        header = self._get_header(message, name)
        addresses = [pair for pair in getaddresses([header]) if any(pair)]
        if not addresses or not all("@" in address for _, address in addresses):
            return [self._decode_words(header)] if header else []
        return [
            f"{self._decode_words(display_name)} <{address}>" if display_name else address
            for display_name, address in addresses
        ]

    def _decode_words(self, header: str) -> str:
        """Decode the encoded words (RFC 2047) in `header`."""
        if "=?" not in header:
            return header
        header = _ENCODED_WORD_CHARSET.sub(
            lambda match: f"=?{get_codec_name(match[1]) or self._default_encoding}", header
        )
        return " ".join(policy.default.header_factory("subject", header).split())

    def _decode_bytes(self, data: bytes, codec: str | None) -> str:
        """Decode `data`, replacing invalid bytes: no option can correct one part of a mailbox."""
        codec = codec or self._default_encoding
        try:
            return data.decode(codec).removeprefix("\ufeff")
        except UnicodeError:
            message = (
                f"the message has bytes that are not {codec.upper()}. If it declares no character "
                'set, specify one, as in `encoding="cp1252"`.'
            )
            if ("undecodable", message) not in self.notices:
                self.notices.append(("undecodable", message))
            return data.decode(codec, "replace")


def _decode_transfer_encoding(part: Message) -> bytes:
    encoding = str(part.get("content-transfer-encoding")).strip().lower()
    del part["content-transfer-encoding"]  # `get_payload` would not recognise a padded value.
    if encoding == "quoted-printable":
        data = cast(bytes, part.get_payload(decode=True))
        # RFC 2045 lets a relay pad a soft line break, which `a2b_qp` does not allow.
        return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=", data))
    part["content-transfer-encoding"] = encoding
    return cast(bytes, part.get_payload(decode=True))


def _format_plain_body(text: str, is_flowed: bool, deletes_space: bool) -> str:
    """Remove the ">" of quoted lines, and unwrap format=flowed text (RFC 3676).

    A name can then cross a line break within a quotation, but not a change of quotation depth.
    """
    quoted_lines = []
    for line in text.replace("\r\n", "\n").split("\n"):
        prefix = cast(re.Match[str], _QUOTE_PREFIX.match(line))[0]
        quoted_lines.append((prefix.count(">"), line[len(prefix) :]))
    blocks = []
    for _, group in groupby(quoted_lines, key=lambda quoted_line: quoted_line[0]):
        pieces = []
        for depth, line in group:
            if is_flowed and depth == 0:
                line = line.removeprefix(" ")  # Space-stuffing.
            if is_flowed and line.endswith(" ") and line != _SIGNATURE_SEPARATOR:
                pieces.append(line[:-1] if deletes_space else line)
            else:
                pieces.append(line.rstrip() + "\n")
        blocks.append("".join(pieces).strip())
    return BLOCK.join(filter(None, blocks))
