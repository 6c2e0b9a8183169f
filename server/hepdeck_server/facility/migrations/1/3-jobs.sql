CREATE TABLE jobs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  kind TEXT NOT NULL,
  cache TEXT NOT NULL,
  owner TEXT NOT NULL,
  by_admin INTEGER NOT NULL,
  summary TEXT NOT NULL,
  request TEXT NOT NULL, -- a JobRequest as JSON, without its URLs
  remarks TEXT NOT NULL DEFAULT '[]',
  state TEXT NOT NULL DEFAULT 'draft',
  created REAL NOT NULL,
  started REAL,
  ended REAL,
  steps INTEGER NOT NULL DEFAULT 0,
  steps_ended INTEGER NOT NULL DEFAULT 0,
  steps_failed INTEGER NOT NULL DEFAULT 0,
  bytes INTEGER NOT NULL DEFAULT 0,
  bytes_done INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX jobs_by_state ON jobs (state, started);

-- A step waits until its outcome is stored, so whatever was under way in a crash is done again.
CREATE TABLE steps (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  tier INTEGER NOT NULL REFERENCES tiers ON DELETE CASCADE,
  url TEXT NOT NULL,
  key TEXT,
  tree TEXT,
  bytes INTEGER NOT NULL,
  state TEXT NOT NULL DEFAULT 'waiting',
  handed_out INTEGER NOT NULL DEFAULT 0,
  note TEXT
) STRICT;
CREATE INDEX steps_by_job ON steps (job);
CREATE INDEX waiting_steps ON steps (job, tier) WHERE state = 'waiting';

CREATE TABLE quotas (
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  bytes INTEGER NOT NULL,
  PRIMARY KEY (kind, name)
) STRICT, WITHOUT ROWID;

-- A cache knows only whether a file is pinned. This table says by whom, and whose quota pays.
CREATE TABLE pins (
  tier INTEGER NOT NULL REFERENCES tiers ON DELETE CASCADE,
  url TEXT NOT NULL,
  owner TEXT NOT NULL,
  job INTEGER NOT NULL,
  quota_kind TEXT,
  quota_name TEXT,
  bytes INTEGER NOT NULL,
  PRIMARY KEY (tier, url, owner)
) STRICT, WITHOUT ROWID;
CREATE INDEX pins_by_quota ON pins (quota_kind, quota_name, bytes);
