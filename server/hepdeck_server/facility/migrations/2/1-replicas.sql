-- A JSON list of the file's other URLs, in the order in which they are tried.
ALTER TABLE dataset_files ADD COLUMN replicas TEXT NOT NULL DEFAULT '[]';
