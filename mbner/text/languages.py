"""Resolution of language codes, locales and names to ISO 639-1 codes."""

import difflib
from functools import lru_cache

from mbner.errors import UsageError

_ISO_639_1_CODES = """
aa ab ae af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de dv
dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie
ig ii ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv
mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu rm
rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn to tr ts
tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu
"""
# Comma-separated entries: a code, then its aliases. "und" stands for any language without a code.
_ALIAS_TABLE = """
af afrikaans, am amharic, ar arabic ara, az azerbaijani, be belarusian, bg bulgarian, bn bengali,
bo tibetan, bs bosnian, ca catalan, cs czech ces, cy welsh, da danish dan,
de german deutsch deu ger, el greek ell, en english eng, eo esperanto, es spanish español spa esp,
et estonian, eu basque, fa persian farsi fas, fi finnish fin, fr french français fra fre, ga irish,
gl galician, gu gujarati, ha hausa, he hebrew heb, hi hindi hin, hr croatian, hu hungarian hun,
hy armenian, id indonesian ind, ig igbo, is icelandic, it italian italiano ita, ja japanese jpn,
ka georgian, kk kazakh, km khmer, kn kannada, ko korean kor, ku kurdish, la latin, lo lao,
lt lithuanian, lv latvian, mk macedonian, ml malayalam, mn mongolian, mr marathi, ms malay,
mt maltese, my burmese, ne nepali, nl dutch nederlands flemish nld dut ned, no norwegian nor,
pa punjabi, pl polish pol, ps pashto, pt portuguese português por, ro romanian ron, ru russian rus,
si sinhala, sk slovak, sl slovenian slovene, so somali, sq albanian, sr serbian, sv swedish swe,
sw swahili swa, ta tamil, te telugu, th thai tha, tl tagalog filipino, tr turkish tur,
uk ukrainian ukr, ur urdu, uz uzbek, vi vietnamese vie, wo wolof, xh xhosa, yi yiddish,
yo yoruba yor, zh chinese mandarin cantonese zho, zu zulu, und other
"""
_CODE_BY_ALIAS = {code: code for code in _ISO_639_1_CODES.split()}
_CODE_BY_ALIAS |= {
    alias: entry.split()[0] for entry in _ALIAS_TABLE.split(",") for alias in entry.split()
}


@lru_cache(maxsize=64)
def resolve_language_code(language: str) -> str:
    """Return the ISO 639-1 code for `language`, which is a code, a locale or a name.

    >>> [resolve_language_code(language) for language in ("German", "pt-BR", "other")]
    ['de', 'pt', 'und']
    """
    alias = str(language).strip().lower().replace("_", "-").partition("-")[0]
    if alias in _CODE_BY_ALIAS:
        return _CODE_BY_ALIAS[alias]
    close_matches = difflib.get_close_matches(alias, _CODE_BY_ALIAS, n=1, cutoff=0.75)
    suggestion = f" Did you mean {close_matches[0]!r}?" if close_matches else ""
    raise UsageError(
        f"Unknown language {language!r}.{suggestion} `language` must be a two-letter code such as "
        "'en' or 'de', an English name such as 'Dutch', or 'other'."
    )
