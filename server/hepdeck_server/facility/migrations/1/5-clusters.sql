CREATE TABLE clusters (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  owner TEXT NOT NULL,
  tag TEXT NOT NULL,
  sequence INTEGER NOT NULL,
  seen REAL NOT NULL,
  state TEXT NOT NULL, -- a ClusterState as JSON
  ended INTEGER NOT NULL,
  stop TEXT, -- a StopOrder as JSON
  key TEXT UNIQUE, -- the digest of the cluster's token
  UNIQUE (owner, tag)
) STRICT;
CREATE INDEX clusters_in_order ON clusters (ended, id DESC);

CREATE TABLE runs (
  cluster INTEGER NOT NULL REFERENCES clusters ON DELETE CASCADE,
  id TEXT NOT NULL,
  started REAL NOT NULL,
  figures TEXT NOT NULL, -- RunFigures as JSON
  PRIMARY KEY (cluster, id)
) STRICT;
CREATE INDEX runs_by_start ON runs (started);
