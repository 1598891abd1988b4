-- What version 2 adds to schema.sql. It changes no table, so the upgrade rewrites no label.

-- When a decision that was merged from another store, or from its sheet, was first made.
CREATE TABLE original_times (
    decision_id INTEGER PRIMARY KEY REFERENCES decisions,
    at TEXT NOT NULL              -- as in actions
);

-- The texts that are known to be a random sample, in a store whose other texts were selected: a cascade's
-- audits, and unfiltered logs. While this is empty, the random sample is drawn from all the texts.
CREATE TABLE sampled_texts (
    id INTEGER PRIMARY KEY,
    text_id INTEGER NOT NULL REFERENCES texts,
    action_id INTEGER NOT NULL REFERENCES actions,
    is_repeat INTEGER NOT NULL    -- whether it was drawn when it came again, and so is no sample of the texts
);

-- The tables below are a cascade's working state. Their rows are replaced, and undoing leaves them alone.

-- The secret number by which texts are drawn for audit.
CREATE TABLE cascade_salt (
    salt INTEGER NOT NULL
);

-- The latest fit for each teacher.
CREATE TABLE cascade_fits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    teacher TEXT NOT NULL UNIQUE, -- empty for none
    last_action INTEGER NOT NULL, -- these two say how far the record went
    last_decision INTEGER NOT NULL,
    learnt TEXT NOT NULL,         -- a JSON list of the ids of the texts that it was fitted to
    model BLOB,                   -- a model file, or NULL if the labels were too few for one
    teacher_weights BLOB          -- NumPy's .npz
);

-- What was answered, and by whom, in one period after another.
CREATE TABLE cascade_periods (
    id INTEGER PRIMARY KEY,
    started TEXT NOT NULL,        -- as in actions
    max_error REAL NOT NULL,
    counts TEXT NOT NULL          -- a JSON object
);
