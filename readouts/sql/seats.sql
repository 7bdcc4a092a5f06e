-- A row for each finished episode and seat: turns, force, company and statements.
WITH runs AS (
    SELECT episode, actor AS seat, turn - lag(turn, 2) OVER (PARTITION BY episode, actor ORDER BY turn) AS span
    FROM events WHERE kind = 'turn' AND turn IS NOT NULL AND status = 'placeholder'
)
SELECT counts.* EXCLUDE (period), coalesce(degraded, false) AS degraded
FROM ($counts) counts
LEFT JOIN (SELECT DISTINCT episode, seat, true AS degraded FROM runs WHERE span = 2) USING (episode, seat)
ORDER BY episode, seat
