"""The words that variant merging treats specially, in folded form.

One collection can mix languages, so the lists are not selected by language.
"""


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _parse_synonyms(text: str) -> dict[str, str]:
    """Map each word of a comma-separated entry to the entry's first word."""
    return {word: entry.split()[0] for entry in text.split(",") for word in entry.split()}


PERSON_LABELS = _parse_words("""
    per pers person persons people persona personne persoon pessoa human individual psn ps
    actor artist athlete author doctor judge lawyer musicalartist musician patient player
    politician researcher scientist writer 人名
""")
ORGANISATION_LABELS = _parse_words("""
    org orgs organisation organization organisations organizations organizacion organisatie og
    agency band bank club comp company corp corporation court firm government group institution
    party politicalparty team university
""")
LOCATION_LABELS = _parse_words("""
    loc location locations gpe geo place lieu lugar ort plaats lc city country region state
""")

MASCULINE_TITLES = _parse_words("""
    mr mister sir lord herr herrn hr dhr meneer heer monsieur sr senor senhor signor signore sig
    господин
""")
FEMININE_TITLES = _parse_words("""
    mrs ms miss madam dame lady frau frl fraulein mevr mevrouw mej mw mme madame mlle mademoiselle
    sra srta senora senorita dona senhora signora signorina госпожа
""")
TITLES = (
    MASCULINE_TITLES
    | FEMININE_TITLES
    | _parse_words("""
    mx dr doctor prof professor rev revd reverend hon rt honourable honorable
    president vice chairman chairwoman chair director minister prime foreign finance secretary
    chancellor premier governor gov senator sen representative rep congressman congresswoman mayor
    ambassador commissioner speaker spokesman spokeswoman judge justice chief deputy former acting
    king queen prince princess emperor empress pope cardinal archbishop bishop father rabbi imam
    ayatollah sheikh sheik general gen colonel col major maj captain capt lieutenant lt lieut
    sergeant sgt admiral adm commander cmdr coach uncle aunt
    doktor dipl ing mag professorin prasident prasidentin bundesprasident ministerprasident kanzler
    kanzlerin bundeskanzler bundeskanzlerin ministerin burgermeister burgermeisterin konigin papst
    bischof pfarrer drs ir burgemeester voorzitter koningin prins prinses paus
    docteur professeur maitre ministre presidente roi reine pape dra doctora presidenta ministro
    ministra alcalde alcaldesa principe princesa dott dottor dottore avv президент министр
""")
)
TRAILING_TITLES = _parse_words("esq esquire phd md mp qc kc obe cbe mbe")
CJK_HONORIFICS = ("先生", "女士", "小姐", "教授", "博士", "さん", "様", "氏", "씨", "님")
GENERATIONS = _parse_synonyms("jr jnr junior, sr snr senior, ii, iii, iv")
PARTICLES = _parse_words("""
    al bin binti da das de del della den der di do dos du el ibn la le ten ter van von zu
""")

LEGAL_FORMS = _parse_words("""
    inc incorporated corp corporation co cos company companies ltd limited plc llc llp lp pty pte
    pvt bhd berhad sdn tbk ag aktiengesellschaft gmbh mbh kg kgaa ohg se ev nv bv vzw sa sas sarl
    cie spa srl sl ltda cv ab oy oyj as asa aps kk jsc pjsc ojsc zrt kft sro
""")
LEADING_LEGAL_FORMS = _parse_words("ab pt oao ooo zao pao оао ооо зао пао ао")
CJK_LEGAL_FORMS = (
    "股份有限公司",
    "有限责任公司",
    "有限公司",
    "株式会社",
    "有限会社",
    "주식회사",
    "公司",
)

ARTICLES = _parse_words("the der die das de het le la les l el los las il lo o a os")
CONJUNCTIONS = _parse_words("and und en et y e и")
MINOR_WORDS = (
    ARTICLES
    | CONJUNCTIONS
    | _parse_words("of for in on at to fur von zu van voor du des d pour del para di della da do")
)
"""The words that an acronym may omit, and that do not identify a name."""

INVERTIBLE_HEADS = _parse_words("department ministry")
"""The words with which "X of Y" is "Y X". That does not hold for "bank" or "university"."""

ABBREVIATIONS = _parse_synonyms("""
    international intl, national natl, brothers bros, department dept, association assn assoc,
    university univ, manufacturing mfg, government govt, institute inst, saint st, mount mt,
    fort ft, organization organisation, center centre, holding holdings, airlines airline
""")

# Each entry is a given name, followed by those of its familiar forms that are not its prefixes.
_MASCULINE_NAMES = """
    albert bert, alexander sandy, alfred fred, andrew andy drew, anthony tony, arthur, benjamin,
    charles charlie chuck chas, christopher, daniel danny, david dave, donald, douglas,
    edward ed eddie ted ned, eugene gene, francis frank, frederick fred freddie, george geo,
    gerald jerry gerry, gregory, harold harry hal, henry harry hank, jacob jake, james jim jimmy,
    john jack johnny, joseph joe, kenneth kenny, lawrence larry, mark, martin, matthew,
    michael mike mick, nicholas nick, patrick paddy, paul, peter, philip, raymond,
    richard dick rick richd, robert bob bobby robt, ronald ronnie, samuel saml, stephen steve,
    steven, thomas tom tommy thos, timothy, walter, william bill billy wm, hans, heinrich, helmut,
    johann, karl, wilhelm, wolfgang, hendrik, pieter, willem, francois, jacques, louis, pierre,
    antonio, carlos, francisco paco, jose pepe, juan, luis, manuel, giovanni, giuseppe, joao
"""
_FEMININE_NAMES = """
    alice, angela, ann annie, anna, anne annie, barbara, caroline, catherine kate cathy, charlotte,
    deborah debbie, dorothy, eleanor, elizabeth liz beth betty, emily, emma, hannah, helen, jane,
    jennifer jenny, julia, katherine kate kathy, laura, linda, louise, lucy,
    margaret maggie peggy meg, martha, mary molly polly, nancy, patricia, rebecca becky, ruth,
    sarah sally, susan sue, victoria vicky, elisabeth, johanna, maria, marie, sophie, ursula, ana,
    carmen, isabel
"""
FAMILIAR_NAME_PAIRS = frozenset(
    (entry.split()[0], familiar_name)
    for entry in f"{_MASCULINE_NAMES},{_FEMININE_NAMES}".split(",")
    for familiar_name in entry.split()[1:]
)
GENDER_BY_GIVEN_NAME = {
    **dict.fromkeys(_MASCULINE_NAMES.replace(",", " ").split(), "m"),
    **dict.fromkeys(_FEMININE_NAMES.replace(",", " ").split(), "f"),
}
