-- The buckets that each seat drew.
SELECT episode, actor AS seat, coalesce(sum(amount) FILTER (tool = 'draw' AND status = 'ok'), 0)::INTEGER AS buckets
FROM events WHERE kind IN ('turn', 'call') GROUP BY ALL
