-- The tables that a store has had since version 1. schema_2.sql has the rest. Rows are only ever added,
-- except that removing a text erases it, its rows and the words that only it held.

CREATE TABLE store (
    has_tags INTEGER NOT NULL
);

CREATE TABLE texts (
    id INTEGER PRIMARY KEY,
    key INTEGER NOT NULL UNIQUE,  -- a hash, in which spacing and character width do not count
    draw INTEGER,                 -- read as unsigned, its place in the random order, or NULL if it is blank
    text TEXT                     -- NULL once removed
);

CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,           -- of the file, without its folder
    columns TEXT NOT NULL,        -- these three are JSON lists of names
    text_columns TEXT NOT NULL,
    label_columns TEXT NOT NULL,
    UNIQUE (name, columns, text_columns, label_columns)
);

CREATE TABLE rows (
    id INTEGER PRIMARY KEY,
    text_id INTEGER NOT NULL REFERENCES texts,
    source_id INTEGER NOT NULL REFERENCES sources,
    spelling TEXT,                -- the row's own text, where that differs
    cells TEXT NOT NULL           -- a JSON list beside the source's columns, less a sole text column
);

CREATE INDEX rows_by_text ON rows (text_id);

CREATE TABLE labellers (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL CHECK (kind IN ('person', 'file', 'model')),
    name TEXT NOT NULL,           -- of the file, the language model or the person, who may have none
    run TEXT NOT NULL,            -- tells one run of a language model from another
    UNIQUE (kind, name, run)
);

-- One thing that a labeller did, which is undone as a whole.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    labeller_id INTEGER NOT NULL REFERENCES labellers,
    kind TEXT NOT NULL,           -- add, label, edit, undo or remove
    at TEXT NOT NULL,             -- ISO 8601, in UTC
    details TEXT                  -- a JSON object, such as the tokens that a call used
);

CREATE TABLE undone (
    action_id INTEGER PRIMARY KEY REFERENCES actions,
    by_action_id INTEGER NOT NULL REFERENCES actions
);

-- Each is the whole state of a class after an edit.
CREATE TABLE class_edits (
    id INTEGER PRIMARY KEY,
    action_id INTEGER NOT NULL REFERENCES actions,
    class INTEGER NOT NULL,
    name TEXT NOT NULL,           -- JSON: a string, a whole number or a boolean
    description TEXT NOT NULL,
    successor INTEGER             -- its own number, that of the class it was merged into, or NULL if deleted
);

CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    action_id INTEGER NOT NULL REFERENCES actions,
    text_id INTEGER NOT NULL REFERENCES texts,
    outcome TEXT NOT NULL,        -- labelled, partial (some tags were judged), settled (a disagreement),
                                  -- cleared, skipped or removed, or else why a model gave no label
    classes TEXT NOT NULL,        -- a JSON list of class numbers: the class, or the tags that are yes
    unknown TEXT NOT NULL,        -- likewise the tags that were not judged, besides any that are younger
    is_random INTEGER NOT NULL,   -- whether the text was next in the random order
    given TEXT                    -- for an edit in one of our sheets, the version of the label that was edited
);

CREATE INDEX decisions_by_text ON decisions (text_id);

CREATE INDEX decisions_by_action ON decisions (action_id);

-- The class that a language model put a word in.
CREATE TABLE word_decisions (
    id INTEGER PRIMARY KEY,
    action_id INTEGER NOT NULL REFERENCES actions,
    word TEXT NOT NULL,
    outcome TEXT NOT NULL,        -- as in decisions
    classes TEXT NOT NULL
);
