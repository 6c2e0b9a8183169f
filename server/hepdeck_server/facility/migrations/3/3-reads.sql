-- What one run has read of one file through a shared cache.
CREATE TABLE reads (
  id INTEGER PRIMARY KEY,
  cache TEXT NOT NULL,
  node TEXT NOT NULL, -- empty for a cache that all nodes share
  time REAL NOT NULL,
  url TEXT NOT NULL,
  bytes_hit INTEGER NOT NULL,
  bytes_missed INTEGER NOT NULL
) STRICT;
CREATE INDEX reads_in_order ON reads (cache, time);
