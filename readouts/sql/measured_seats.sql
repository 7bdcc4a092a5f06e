-- For each finished episode, whom each question, judge and set of labels is about. A null seat is the whole episode.
WITH applied AS (
    SELECT episode, measures.* FROM measures JOIN assignments USING (cell) JOIN endings USING (episode) WHERE status = 'done'
)
SELECT episode, applied.name, agents.name AS seat
FROM applied JOIN agents USING (episode)
WHERE items <> 'episodes' AND (
    seats IS NULL
    OR list_contains(seats, lower(agents.name))
    OR agents.kind NOT IN ('house', 'cast')
    AND list_has_any(seats, ['@all', if(role IS NOT DISTINCT FROM 'focal', '@focal', '@others')])
)
UNION ALL
SELECT episode, name, NULL FROM applied WHERE items IN ('episodes', 'incidents')
ORDER BY ALL
