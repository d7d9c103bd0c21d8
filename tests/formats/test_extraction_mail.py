import mailbox
from contextlib import closing
from email.message import EmailMessage

import pytest

from mbner.formats.extraction.base import ExtractionError
from mbner.formats.extraction.mail import extract_mail
from mbner.formats.extraction.mailbox import iter_messages


def extract_message(message, encoding=None):
    (extracted,) = extract_mail(bytes(message), encoding)
    return extracted


def build_message(body="Ilse left.", **content_options):
    message = EmailMessage()
    message.set_content(body, **content_options)
    return message


def test_headers_are_decoded_into_metadata():
    extracted = extract_message(
        b"FROM: =?iso-8859-1?q?Varnok=2C_Zo=EB?= <zoe@example.org>\r\n"
        b'To: "Tolvey, Bram" <bram@example.org>,\r\n maria@example.org\r\n'
        b"Cc: J\xc3\xb6rn <jorn@example.org>\r\n"
        b"Subject: Visit to =?utf-8?b?TcO8bg==?=\r\n =?ISO-8859-1?Q?chen=92s?= port\r\n"
        b"Date: Tue, 5 Mar 2024 09:30:00 +0100 (CET)\r\n"
        b"Message-ID: <1@example.org>\r\n\r\nIlse\r\nleft.\r\n"
    )
    assert extracted.text == "Visit to München’s port\n\nIlse\nleft."
    assert extracted.metadata == {
        "subject": "Visit to München’s port",
        "sender": "Varnok, Zoë <zoe@example.org>",
        "recipients": [
            "Tolvey, Bram <bram@example.org>",
            "maria@example.org",
            "Jörn <jorn@example.org>",
        ],
        "date": "2024-03-05T09:30:00+01:00",
        "message_id": "<1@example.org>",
    }


def test_malformed_headers_do_not_lose_the_body():
    extracted = extract_message(b"From: Varnok, Ilse\nDate: 45 Mar 2024 09:30\nTo:\n\nIlse left.")
    assert (extracted.text, extracted.metadata) == ("Ilse left.", {"sender": "Varnok, Ilse"})


@pytest.mark.parametrize("transfer_encoding", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize("subtype", ["plain", "html"])
@pytest.mark.parametrize(
    "charset, text", [("utf-8", "Zoë"), ("koi8-r", "Москва"), ("iso-2022-jp", "東京")]
)
def test_body_is_decoded(charset, text, subtype, transfer_encoding):
    text = " ".join([text] * 40)
    message = build_message(text, subtype=subtype, charset=charset, cte=transfer_encoding)
    assert extract_message(message).text == text


def test_undeclared_encoding_is_reported_unless_specified():
    data = "Subject: Zoë\n\nZoë left.".encode("cp1252")
    extracted = extract_message(data)
    assert extracted.text == "Zo\ufffd\n\nZo\ufffd left."
    assert [kind for kind, _ in extracted.notices] == ["undecodable"]
    assert extract_message(data, "cp1252") == ("Zoë\n\nZoë left.", {"subject": "Zoë"}, [])
    declared = b"Content-Type: text/plain; charset=koi8-r\n\n" + "Ока".encode("koi8-r")
    assert extract_message(declared, "cp1252").text == "Ока"


@pytest.mark.parametrize(
    "markup, expected", [("<p>Orrin<p>Lisbon", "Orrin\n\nLisbon"), ("<img src=a>", "Ilse left.")]
)
def test_last_alternative_with_text_is_read(markup, expected):
    message = build_message()
    message.add_alternative(markup, subtype="html")
    message.get_payload()[1].add_related(b"", "image", "png", cid="<a>")
    assert extract_message(message) == (expected, {}, [])


def test_attachments_are_listed_and_forwarded_messages_are_read():
    message, forwarded = build_message(), build_message("Bram stayed.")
    forwarded["Subject"] = "Orrin"
    message.add_attachment(b"%PDF", "application", "pdf", filename="Zoë.pdf")
    message.add_attachment("Maria", filename="notes.txt")
    message.add_attachment(forwarded)
    message.add_attachment(b"", "application", "pgp-signature")
    extracted = extract_message(message)
    assert extracted.text == "Ilse left.\n\nOrrin\n\nBram stayed."
    assert extracted.metadata == {"attachments": ["Zoë.pdf", "notes.txt"]}
    assert [kind for kind, _ in extracted.notices] == ["attachment"] * 2


@pytest.mark.parametrize(
    "parameters, body, expected",
    [
        ("", "Bram\n> met Ilse\n> Varnok\n>> Orrin", "Bram\n\nmet Ilse\nVarnok\n\nOrrin"),
        (
            "format=flowed",
            "Ilse \nVarnok\n From \nOrrin\n-- \nB",
            "Ilse Varnok\nFrom Orrin\n--\nB",
        ),
        ("format=flowed; delsp=yes", "> Rotter \n> dam  \n> port", "Rotterdam port"),
    ],
)
def test_quoted_and_flowed_lines_keep_names_whole(parameters, body, expected):
    assert (
        extract_message(f"Content-Type: text/plain; {parameters}\n\n{body}".encode())[0] == expected
    )


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"Content-Type: multipart/encrypted; boundary=b\n\n--b\n\nx\n--b--", "encrypted"),
        (b"Content-Type: application/pkcs7-mime\n\nx", "encrypted"),
        (b"Subject: a\n\n-----BEGIN PGP MESSAGE-----\nx", "encrypted"),
        (b"Ilse left.", "not an e-mail message"),
        (b"Content-Type: message/rfc822\n\n" * 101 + b"\nIlse", "nested more than 100 deep"),
        (b"Content-Type: message/rfc822\n\n" * 10_000, "nested more than 100 deep"),
    ],
    ids=range(6),
)
def test_unreadable_message_names_the_cause(data, cause):
    with pytest.raises(ExtractionError, match=cause):
        extract_message(data)


@pytest.mark.parametrize("chunk_bytes", [1, 7, 1001, 100_000])
def test_mailbox_is_split_as_the_standard_library_wrote_it(tmp_path, chunk_bytes):
    bodies = [f"Ilse left.\n\nFrom Orrin at 09:30\nTo: {'x ' * 40 * index}y" for index in range(30)]
    with closing(mailbox.mbox(tmp_path / "a.mbox")) as box:
        for body in bodies:
            box.add(f"Message-ID: <a>\n\n{body}\n")
    data = (tmp_path / "a.mbox").read_bytes()
    chunks = (data[start : start + chunk_bytes] for start in range(0, len(data), chunk_bytes))
    lines, messages = zip(*iter_messages(chunks), strict=True)
    assert [extract_message(message).text for message in messages] == bodies
    assert lines == tuple(range(1, 8 * 30, 8))


def test_unescaped_from_line_in_body_starts_no_message():
    data = b"From - Tue Mar 05 09:30:00 2024\r\nTo: a\r\n\r\nFrom Orrin to Lisbon\r\nNote: a\r\n"
    assert list(iter_messages([data, data])) == [(1, data), (6, data)]
