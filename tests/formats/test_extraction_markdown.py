import pytest

from mbner.formats.extraction.base import ExtractionError
from mbner.formats.extraction.markdown import extract_markdown


def extract_page(source):
    (page,) = extract_markdown(source.encode())
    return page


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "source, expected",
    [
        ("# Orrin\nIlse **Var**nok met\n_Bram_", "Orrin||Ilse Varnok met|Bram"),
        ("[Orrin](/Bram 'Maria') ![Peter](a.png) [Lisbon][1]\n\n[1]: /Berlin", "Orrin Lisbon"),
        ("- Orrin\n  - Lisbon\n1. Berlin", "Orrin||Lisbon||Berlin"),
        ("| Name | City |\n|---|---|\n| Ilse | Orrin |", "Name\tCity||Ilse\tOrrin"),
        ("#\xa0Orrin\n-\xa0Lisbon", "Orrin||Lisbon"),
        ("> Ilse\n> Varnok", "Ilse|Varnok"),
        ("Orrin[^a]\n[^a]: Lisbon\n[^b]: Berlin", "Orrin[^a]||[a] Lisbon||[b] Berlin"),
        ("```python\nIlse\nBram\n```", "Ilse|Bram"),
        ("Zo&euml; <b>left</b><!-- Bram --><script>Maria</script>", "Zoë left"),
        ("\ufeff---\nIlse left\n\n---\nBram", "Ilse left||Bram"),
    ],
)
def test_text_is_as_rendered(source, expected, line_ending):
    assert extract_page(source.replace("\n", line_ending)).text == expected.replace("|", "\n")


@pytest.mark.parametrize(
    "front_matter",
    [
        "---\ntitle: 'Orrin: a port'\ntags:\n- Lisbon\nauthor: Zoë\ndate: 2024-03-05\n---\n",
        '+++\ntitle = "Orrin: a port"\nauthor = "Zoë"\ndate = 2024-03-05\n+++\n',
    ],
)
def test_front_matter_is_metadata(front_matter):
    page = extract_page(front_matter + "Ilse left.")
    assert page.text == "Ilse left."
    assert page.metadata == {"title": "Orrin: a port", "author": "Zoë", "date": "2024-03-05"}


@pytest.mark.parametrize("marker", ["> ", "- "])
def test_nested_text_is_read_or_rejected_at_every_depth(marker):
    levels_per_marker = 2 if marker == "- " else 1  # A list and its item.
    for depth in [*range(45, 105), 10_000]:
        if depth * levels_per_marker < 100:
            assert extract_page(marker * depth + "Ilse").text == "Ilse"
        else:
            with pytest.raises(ExtractionError, match="nested more than 100 deep"):
                extract_page(marker * depth + "Ilse")
