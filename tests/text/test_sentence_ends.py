import pytest
import sentencex

from mbner.text.document import Document
from mbner.text.languages import _CODE_BY_ALIAS
from mbner.text.tokenizer import tokenize


def split_sentences(text, language):
    return Document(text, segmentation=tokenize(text, language)).sentences


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Mr. Will Tolvey met Dr. He Varnok and Gen. An Li in St. Orrin"),
        ("en", "George F. Will and J.R. May rode from Ft. Orrin with Wm. Tolvey"),
        ("en", "MR. WILL TOLVEY AND PROF. HE"),
        ("de", "Hr. Tolvey , Dipl.-Ing. Holt , Dr. med. J. Varnok und z. B. Fr. Holt"),
        ("nl", "Dhr. Tolvey , mevr. De Wit , drs. J.P. Van Dam en mr. Holt"),
        ("fr", "M. Le Tolvey , J.-P. Varnok , Mme. Holt , le Pr. Orrin et É. Quill"),
        ("es", "El Sr. Tolvey , la Dra. Holt , D. Pedro y Dña. Ana en EE. UU. con J. R. Varnok"),
        ("it", "Il sig. Tolvey , l' avv. Holt , il Dott. Neri e G. Varnok di S. Marco"),
        ("pt", "O Sr. Tolvey , a Dra. Holt , D. Pedro e o Eng. J. Varnok na Av. Orrin"),
        ("ru", "А. С. Толвей и Dr. Holt"),
    ],
)
def test_titles_and_initials_end_no_sentence(language, text):
    assert split_sentences(text.replace("l' ", "l'"), language) == [text.split()]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "It is Bram's. Ilse left."),
        ("en", "He runs Kestrel Inc. He is rich."),
        ("en", "We chose plan B. The others left."),
        ("fr", "Il y en a. Varnok part."),
        ("fr", "Voici le plan B. Ils partent."),
        ("fr", "Il aime la PR. Varnok part."),
        ("pt", "Ele é. Varnok parte."),
    ],
)
def test_sentence_ends_after_word_that_resembles_an_abbreviation(language, text):
    assert len(split_sentences(text, language)) == 2


SAMPLE = "  Hän tuli 3. ää. Öljy on 5. päivä hyvää.  Ö. 12. üüüüüüüüüüüüüüüü ään? 洛。岑\t. . . Z  "


def test_sentencex_preserves_text_in_every_language():
    """Offsets are sums of sentence lengths. Releases before 1.0.14 panic on this in Finnish."""
    for language in sorted(set(_CODE_BY_ALIAS.values())):
        assert "".join(sentencex.segment(language, SAMPLE)) == SAMPLE, language


def test_sentencex_knows_english_name_suffixes():
    for suffix in ("Bros", "Co", "Corp", "Inc", "Jr", "Ltd", "Sr"):
        assert len(sentencex.segment("en", f"Tolvey {suffix}. Chairman Holt left.")) == 1, suffix
