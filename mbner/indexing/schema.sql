-- Schema version 1 of the entity index. docs/index.md describes the tables and columns.
-- A change requires a new SCHEMA_VERSION in database.py, and a migration from this one.

CREATE TABLE state (
    needs_regrouping INTEGER NOT NULL,
    next_entity_id INTEGER NOT NULL
);
INSERT INTO state VALUES (0, 1);

CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    date TEXT,
    name NOT NULL,
    source TEXT NOT NULL,
    occurrence INTEGER NOT NULL,
    is_positional INTEGER NOT NULL,
    uid TEXT NOT NULL,
    length INTEGER NOT NULL,
    digest TEXT NOT NULL,
    annotator TEXT NOT NULL,
    metadata TEXT NOT NULL,
    UNIQUE (source, name, occurrence)
);
CREATE INDEX document_dates ON documents (id, date, length);

CREATE TABLE texts (
    document_id INTEGER NOT NULL REFERENCES documents,
    start INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (document_id, start)
);

CREATE TABLE mentions (
    document_id INTEGER NOT NULL REFERENCES documents,
    start INTEGER NOT NULL,
    end INTEGER NOT NULL,
    score REAL NOT NULL,
    variant_id INTEGER NOT NULL REFERENCES variants,
    PRIMARY KEY (document_id, start)
) WITHOUT ROWID;
CREATE INDEX mentions_by_variant ON mentions (variant_id, document_id, start, score);

CREATE TABLE variants (
    id INTEGER PRIMARY KEY,
    entity_id INTEGER REFERENCES entities,
    text TEXT NOT NULL,
    label TEXT NOT NULL,
    full_text TEXT NOT NULL,
    full_label TEXT NOT NULL,
    link TEXT NOT NULL,
    scope TEXT NOT NULL,
    mention_count INTEGER NOT NULL DEFAULT 0,
    group_id INTEGER,
    group_label TEXT,
    resolved_text TEXT,
    is_abbreviated INTEGER,
    key TEXT
);
CREATE INDEX variants_by_entity ON variants (entity_id);
CREATE INDEX variants_by_group ON variants (group_id);
CREATE INDEX variants_by_key ON variants (key);
CREATE INDEX edited_variants ON variants (id) WHERE entity_id != group_id;

CREATE TABLE entities (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    label TEXT NOT NULL,
    mention_count INTEGER NOT NULL,
    document_count INTEGER NOT NULL,
    hidden INTEGER NOT NULL,
    search_text TEXT NOT NULL
);
CREATE INDEX entities_by_count ON entities (hidden, mention_count DESC, id, label, search_text);
CREATE INDEX entities_by_label ON entities (hidden, label);

CREATE TABLE edits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time TEXT NOT NULL,
    action TEXT NOT NULL,
    description TEXT NOT NULL,
    entity_id INTEGER NOT NULL,
    changes TEXT NOT NULL
);

CREATE VIEW entity_mentions AS
SELECT entities.id AS entity_id, entities.name, entities.label, documents.name AS document,
    documents.source, documents.date, mentions.start, mentions.end, variants.text AS variant,
    mentions.score
FROM entities
JOIN variants ON variants.entity_id = entities.id
JOIN mentions ON mentions.variant_id = variants.id
JOIN documents ON documents.id = mentions.document_id
WHERE NOT entities.hidden;
