CREATE TABLE datasets (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL UNIQUE,
  owner TEXT NOT NULL,
  description TEXT NOT NULL,
  trees TEXT NOT NULL, -- a JSON list of the first few distinct tree names
  metadata TEXT NOT NULL, -- a JSON object
  files INTEGER NOT NULL,
  changed REAL NOT NULL
) STRICT;

CREATE TABLE dataset_files (
  dataset INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
  position INTEGER NOT NULL,
  url TEXT NOT NULL,
  address TEXT NOT NULL, -- the URL as a cache lists it
  tree TEXT NOT NULL,
  PRIMARY KEY (dataset, position)
) STRICT, WITHOUT ROWID;
