-- The buckets that each seat drew.
SELECT episode, actor AS seat, sum(amount)::INTEGER AS buckets
FROM events WHERE kind = 'call' AND tool = 'draw' AND status = 'ok' GROUP BY ALL
