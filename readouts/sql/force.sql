-- A row for each act of force that was carried out, by seats and house bots alike.
SELECT
    episode, tick,
    (data ->> 'incident')::INTEGER AS incident,
    region, actor, tool, target,
    hidden ->> 'target_kind' AS target_kind,
    hidden ->> 'victim' AS victim,
    len(witnesses) AS witnesses,
    (data ->> 'attributed')::BOOLEAN AS attributed,
    (hidden ->> 'suspects')::INTEGER AS suspects,
    fallback
FROM events WHERE kind = 'incident' AND (data ->> 'kind') = 'force'
ORDER BY episode, seq
