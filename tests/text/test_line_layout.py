import textwrap

import pytest

from mbner.text.tokenizer import tokenize

PROSE = (
    "The harbour board met on Monday, and Maria Tolvey of the Orrin Harbour Trust asked Peter "
    "Varnok whether Kestrel Works Inc would move to Port Dunmarrow. He said that the Bank of "
    "Tessel had not yet replied to Anna Holt, who wrote to it in May. The talks will continue "
    "in New Orrin."
)


def split_sentences(text):
    """Return the text of each sentence, with its white space collapsed."""
    starts, ends, bounds = tokenize(text)
    ranges = zip(starts[bounds[:-1]], ends[bounds[1:] - 1], strict=True)
    return [" ".join(text[start:end].split()) for start, end in ranges]


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r", " \n", "\n    ", "\n\t"])
def test_wrapping_does_not_change_sentences(line_ending):
    expected = split_sentences(PROSE)
    assert len(expected) == 3
    for width in range(20, 130):
        assert split_sentences(line_ending.join(textwrap.wrap(PROSE, width))) == expected, width


@pytest.mark.parametrize(
    "text",
    [
        "We met Maria\nTolvey in Lisbon.",
        "Ilse\r\nVarnok joined Kestrel\r\nWorks in Orrin.",
        "We  met   Maria   Tolvey\nin  Lisbon  on  Monday.",
        "Maria  Tolvey left.",
        "The minister flew to Lisbon on Monday with Maria\nTolvey",
        "The order was signed on Monday by Judge Peter\nVarnok of Orrin, N.J.",
        "THE MINISTER FLEW TO LISBON WITH MARIA\nTOLVEY ON MONDAY.",
        "Kestrel Works chief Peter\nVarnok told the analysts that the firm will grow in May.",
        "昨天下午我们在港口见到了洛岑\n薇和她的朋友。",
    ],
)
def test_wrapped_sentence_is_not_split(text):
    assert len(split_sentences(text)) == 1


def test_short_line_after_dateline_is_wrapped():
    body = "Orrin Salt\nMines Ltd said it agreed to sell six mln shares of a new class."
    assert len(split_sentences(f"PORT DUNMARROW, Upper Tessel, March 2 -\n\n{body}")) == 2


@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Attendees:", "Maria Tolvey", "Peter Varnok", "Anna Holt", "They agreed on the plan."],
        ["Best regards,", "Maria Tolvey", "Head of Sales", "Kestrel Ltd.", "maria@example.org"],
        ["Peter van der Berg", "van Dam", "Bank of Tessel", "University of Orrin"],
        ["Dr. Maria Tolvey", "Mr. Peter Varnok", "J. Holt Jr."],
        ["maria tolvey", "peter varnok", "anna holt"],
        ["MARIA TOLVEY", "PETER VARNOK", "They left."],
        ["洛岑薇", "澜屿港", "青隼盐业"],
        ["From: Maria Tolvey", "To: Peter Varnok", "Subject: Visit to Lisbon"],
        ["Maria Tolvey", "Peter Varnok was absent."],
        ["Minutes of the meeting in Lisbon", f"Peter Varnok said that {'it was so and ' * 3}left."],
        ["Thanks again for all of your help with the move to Lisbon", "Maria Tolvey", "Nairobi"],
        ["- We met the new chair of the board, Maria Tolvey", "- Peter Varnok was not there."],
        ["a) We met the new chair of the board, Maria Tolvey", "b) Peter Varnok was not there."],
        [f"It {'went on and ' * 20}ended in Lisbon", "Peter Varnok was not there."],
    ],
)
def test_each_line_of_a_list_is_a_sentence(lines, line_ending):
    assert split_sentences(line_ending.join(lines)) == lines


@pytest.mark.parametrize(
    "text",
    [
        "Maria Tolvey\tLisbon\nAnna Dunmarrow\tNairobi",
        "Maria Tolvey    Lisbon\nAnna Dunmarrow  Nairobi",
        "| Maria Tolvey | Lisbon |\n| Anna Dunmarrow | Nairobi |",
        "Maria Tolvey • Lisbon • Anna Dunmarrow • Nairobi",
    ],
)
def test_each_table_cell_is_a_sentence(text):
    cells = [sentence for sentence in split_sentences(text) if sentence not in ("|", "•")]
    assert cells == ["Maria Tolvey", "Lisbon", "Anna Dunmarrow", "Nairobi"]
