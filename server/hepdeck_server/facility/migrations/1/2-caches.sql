-- One cache of one kind, in one place.
CREATE TABLE tiers (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  cache TEXT NOT NULL,
  kind TEXT NOT NULL,
  agent TEXT NOT NULL, -- empty for the app's own agent
  location TEXT NOT NULL,
  abilities TEXT NOT NULL DEFAULT '[]', -- a JSON list of kinds of job
  usage TEXT, -- the last TierUsage, as JSON
  indexed INTEGER NOT NULL DEFAULT 0, -- how many rows the tier has in `files`
  problem TEXT,
  remark TEXT,
  last_seen REAL,
  UNIQUE (cache, kind, agent)
) STRICT;

-- A row's url never changes, and its id is never used again.
CREATE TABLE files (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  tier INTEGER NOT NULL REFERENCES tiers ON DELETE CASCADE,
  key TEXT NOT NULL,
  url TEXT NOT NULL,
  size INTEGER,
  bytes_cached INTEGER NOT NULL,
  hits INTEGER,
  last_use REAL,
  pinned INTEGER NOT NULL,
  orphan INTEGER NOT NULL,
  UNIQUE (tier, key)
) STRICT;
CREATE INDEX files_by_url ON files (url, tier);
CREATE INDEX files_by_size ON files (size, tier);
CREATE INDEX files_by_bytes_cached ON files (bytes_cached, tier);
CREATE INDEX files_by_hits ON files (hits, tier);
CREATE INDEX files_by_last_use ON files (last_use, tier);
CREATE INDEX pinned_files ON files (tier) WHERE pinned;
CREATE INDEX orphan_files ON files (tier) WHERE orphan;

-- Narrows a search down to the rows that contain all its trigrams.
CREATE VIRTUAL TABLE file_names USING fts5 (url, content = files, content_rowid = id, tokenize = trigram, detail = none);
CREATE TRIGGER file_added AFTER INSERT ON files BEGIN
  INSERT INTO file_names (rowid, url) VALUES (new.id, new.url);
END;
CREATE TRIGGER file_removed AFTER DELETE ON files BEGIN
  INSERT INTO file_names (file_names, rowid, url) VALUES ('delete', old.id, old.url);
END;

-- A sample holds the traffic since the previous one. It is stored twice: by itself, and summed into its hour.
CREATE TABLE samples (
  hourly INTEGER NOT NULL,
  tier INTEGER NOT NULL REFERENCES tiers ON DELETE CASCADE,
  time INTEGER NOT NULL,
  bytes_used INTEGER,
  capacity INTEGER,
  bytes_hit REAL,
  bytes_missed REAL,
  PRIMARY KEY (tier, hourly, time)
) STRICT, WITHOUT ROWID;

CREATE TABLE uses (
  url TEXT NOT NULL,
  user TEXT NOT NULL,
  runs INTEGER NOT NULL,
  last_use REAL NOT NULL,
  PRIMARY KEY (url, user)
) STRICT, WITHOUT ROWID;
CREATE INDEX uses_by_user ON uses (user, runs, last_use);

-- `uses`, summed over the users.
CREATE TABLE popularity (url TEXT PRIMARY KEY, runs INTEGER NOT NULL, last_use REAL NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX popularity_by_runs ON popularity (runs, last_use);
