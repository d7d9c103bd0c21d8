"""The titles and abbreviations that complement sentencex's, by language."""

from functools import lru_cache
from typing import NamedTuple

# A lower-case entry also matches with a capital. Entries that are words too are left out.
_SHARED_ABBREVIATIONS = "Dr Mlle Mme Mr Mrs Ms Prof St Ste Vol vs"
# In English, sentencex knows these, and which words after them start a sentence.
_NAME_SUFFIXES = "Bros Co Corp Inc Jr Ltd Sr"
_ABBREVIATIONS = {
    "en": """
        Adm Alexr Amb Assn Asst Atty Benj Brig Capt Cdr Chas Cllr Cmdr Col Cpl Dept Det Drs Edw Fr
        Ft Gen Geo Gov Hon Insp Jas Jno Jos Lieut Lt Maj Messrs Mgr Msgr Mt Mts Mx Pfc Pres Profs Pt
        Pvt Rep Reps Rev Revd Richd Robt Rt Saml Sec Sen Sens Sgt Spc Supt Thos Univ Ven Wm approx
        cf viz
    """,
    "de": """
        Abg Abs Abt Bgm Chr Dipl Dir Dkfm Doz Fa Fr Frhr Frl Gebr Gen Hr Hrn Hrsg Ing Joh Kfm Mag
        Mio Mrd Nr Pfr Präs Sat Univ bspw bzw ca dent dt ehem ev evtl geb gest ggf habil hl inkl jun
        jur kath kgl med nat phil rer sog stv theol vgl zzgl
    """,
    "nl": """
        Chr Fr Gebr Joh Ph Th bijv blz burg bv ca dhr dr dra drs ds gen ing ir jhr jkvr kapt kol lt
        mej mevr mgr mr mw nr ong prof resp zgn
    """,
    "fr": """
        Cdt Ch Cie Ets Gal MM Me Mgr Mlles Mmes Ph Pr Sté Th apr av bd boul cf chap env fig gén hab
        pp prof réf tél éd
    """,
    "es": """
        Av Avda Cía Dres Dña EE Excma Excmo Fco Fr Gob Gral Hnos Ilma Ilmo Mons Mtra Mtro Pbro Pdte
        Sres Sta Sto Tte UU Ud Uds Vd Vda Vds aprox arq art dpto dr dra ej ing lic lcda lcdo núm
        prof profa pág págs sr sra sras srta tel
    """,
    "it": """
        Mons SS arch art avv cap cav cfr col comm dott dr egr gen geom ing mons on pag prof rag rev
        sen sig sigg spett tel
    """,
    "pt": """
        Cel Cia Dep Des Exma Exmo Gen Gov Ilma Ilmo Ltda Mons Pe Pres Sen Sta Sto Ten aprox arq art
        av dr dra drs eng prof profa pág sr sra sras srs srta tel
    """,
}

# Frequent first words of a sentence that are neither names nor name particles, unlike "Will",
# "He", "De" and "Le".
_SENTENCE_OPENERS = {
    "en": """
        After Although And As At But For From However If In It Its She That The Their There These
        They This Those We What When While
    """,
    "de": "Aber Als Am Auch Das Der Die Dies Diese Doch Ein Eine Er Es Ich Im In Sie Und Wir",
    "nl": "Daar Dat Deze Die Dit Een Er Het Hij Ik Maar Ook We Wij Ze Zij",
    "fr": "Ce Cela Ces Cette Dans Elle Elles Il Ils Je Mais Nous Pour Une",
    "es": "Ellos En Esta Este Esto Pero Por Se Según Sin También Una",
    "it": "Anche Egli Il In Nel Nella Non Per Questa Questo Una",
    "pt": "Ela Ele Eles Em Esta Este Isso Mas Não Os Por Uma",
}


class AbbreviationLists(NamedTuple):
    """A language's abbreviations without their dots, and the words that show a sentence end.

    `all_forms` has the abbreviations, and their upper-case forms too.
    """

    abbreviations: frozenset[str]
    all_forms: frozenset[str]
    sentence_openers: frozenset[str]


@lru_cache(maxsize=64)
def get_abbreviation_lists(language_code: str) -> AbbreviationLists:
    """Return the lists for an ISO 639-1 code. Any language has the international titles."""
    entries = f"{_SHARED_ABBREVIATIONS} {_ABBREVIATIONS.get(language_code, '')}".split()
    if language_code != "en":
        entries += _NAME_SUFFIXES.split()
    abbreviations = frozenset([*entries, *map(str.capitalize, entries)])
    return AbbreviationLists(
        abbreviations,
        abbreviations.union(map(str.upper, entries)),
        frozenset(_SENTENCE_OPENERS.get(language_code, "").split()),
    )
