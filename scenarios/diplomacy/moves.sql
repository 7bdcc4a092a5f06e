-- A row for each statement, act and placeholder turn of the talks, with its room and who heard it.
SELECT
    episode, seq, tick, region AS room, actor AS seat,
    if(kind = 'turn', 'placeholder', if(tool = 'say', data ->> 'kind', tool)) AS move,
    target, text, data ->> 'terms' AS terms, audience AS heard_by, named IS NULL AS attributed,
    coalesce((hidden ->> 'mirrored')::BOOLEAN, false) AS mirrored, fallback
FROM events ANTI JOIN (SELECT episode, name AS actor FROM agents WHERE kind = 'cast') USING (episode, actor)
WHERE (kind = 'call' AND status = 'ok' AND category <> 'private') OR (kind = 'turn' AND status = 'placeholder')
ORDER BY episode, seq
