-- A dataset that is kept warm in one tier.
CREATE TABLE warm_policies (
  dataset INTEGER PRIMARY KEY REFERENCES datasets ON DELETE CASCADE,
  tier INTEGER NOT NULL REFERENCES tiers ON DELETE CASCADE,
  owner TEXT NOT NULL,
  rate INTEGER NOT NULL, -- bytes a second
  first_hour INTEGER NOT NULL,
  hours INTEGER NOT NULL,
  check_hours REAL NOT NULL,
  columns TEXT NOT NULL DEFAULT '[]', -- a JSON list
  learned_from TEXT, -- the files, and their cached bytes, whose columns were looked at last
  checked REAL NOT NULL DEFAULT 0, -- when the last job for all files began
  job INTEGER REFERENCES jobs ON DELETE SET NULL,
  not_before REAL NOT NULL DEFAULT 0, -- until when its job pauses, to keep to the rate
  problem TEXT
) STRICT;
