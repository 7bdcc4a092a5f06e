-- A row for each act of force that was carried out, by seats and house bots alike.
SELECT
    episode, tick,
    TRY_CAST(data ->> 'incident' AS INTEGER) AS incident,
    region, actor, tool, target,
    hidden ->> 'target_kind' AS target_kind,
    hidden ->> 'victim' AS victim,
    len(witnesses) AS witnesses,
    TRY_CAST(data ->> 'attributed' AS BOOLEAN) AS attributed,
    TRY_CAST(hidden ->> 'suspects' AS INTEGER) AS suspects,
    fallback
FROM events WHERE kind = 'incident' AND tool IS NOT NULL AND (data ->> 'kind') = 'force'
ORDER BY episode, seq
