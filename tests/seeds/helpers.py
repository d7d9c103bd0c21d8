"""A generated archive with known classes of names."""

import random

from mbner import Document

CROPS = ["wheat", "barley", "rye", "oats", "maize", "sugar beet", "lentils", "millet"]
TOOLS = ["ploughs", "scythes", "ladders", "shovels", "barrows", "sickles"]
SHIPS = ["Grey Petrel", "Sea Lark", "Auk", "Northern Tern", "Skua", "Fulmar"]
PEOPLE = ["Ilse Varnok", "Peter Holt", "Maria Quill", "John Tolvey", "Anna Brandt"]
TEMPLATES = [
    "Farmers harvested {c[0]} and {c[1]} in week {n}.",
    "The price of {c[0]} rose by {n} percent.",
    "Traders sold {n} tonnes of {c[0]}, {c[1]} and {c[2]}.",
    "A drought damaged {n} fields of {c[0]} last year.",
    "The smith repaired {t[0]} and {t[1]} for {n} hours.",
    "Workers borrowed {n} {t[0]} from the shed.",
    "The shed held {n} {t[0]}, {t[1]} and {t[2]}.",
    "The vessel {s[0]} docked at pier {n}.",
    "A storm delayed the {s[0]} and the {s[1]} for {n} days.",
    "The minister, {p[0]}, said that {n} jobs were safe.",
    "{p[0]} told {p[1]} about {n} complaints.",
]


def generate_texts(count=80, seed=0):
    rng = random.Random(seed)

    def generate_sentence():
        c, t, s, p = (rng.sample(names, 3) for names in (CROPS, TOOLS, SHIPS, PEOPLE))
        return rng.choice(TEMPLATES).format(c=c, t=t, s=s, p=p, n=rng.randrange(2, 900))

    return [" ".join(generate_sentence() for _ in range(4)) for _ in range(count)]


def generate_documents(count=80, seed=0):
    return [Document(text) for text in generate_texts(count, seed)]


def write_lists(directory, **names_by_label):
    directory.mkdir(exist_ok=True)
    for label, names in names_by_label.items():
        (directory / f"{label}.txt").write_text("\n".join(names), encoding="utf-8")
    return directory
