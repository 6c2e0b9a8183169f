-- An entry outlives its job.
ALTER TABLE audit ADD COLUMN job INTEGER;
-- A JSON list of the first files that the change has touched, and the number of all.
ALTER TABLE audit ADD COLUMN files TEXT NOT NULL DEFAULT '[]';
ALTER TABLE audit ADD COLUMN file_count INTEGER NOT NULL DEFAULT 0;
UPDATE audit SET job = CAST(substr(detail, 5) AS INTEGER) WHERE detail GLOB 'Job [0-9]*:*'
  AND action NOT LIKE '% dataset' AND action != 'stop cluster';
