-- The time in which a sample's traffic has flowed.
ALTER TABLE samples ADD COLUMN seconds REAL NOT NULL DEFAULT 0;
UPDATE samples SET seconds = gaps.seconds
FROM (
  SELECT tier, hourly, time, time - lag(time, 1, time - 3600 * hourly) OVER (PARTITION BY tier, hourly ORDER BY time)
    AS seconds FROM samples
) AS gaps
WHERE (samples.tier, samples.hourly, samples.time) = (gaps.tier, gaps.hourly, gaps.time);
