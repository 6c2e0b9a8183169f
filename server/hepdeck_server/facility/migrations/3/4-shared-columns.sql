-- JSON lists of accounts.
ALTER TABLE files ADD COLUMN made_by TEXT NOT NULL DEFAULT '[]';
ALTER TABLE files ADD COLUMN used_by TEXT NOT NULL DEFAULT '[]';
ALTER TABLE files ADD COLUMN seconds_saved REAL;
