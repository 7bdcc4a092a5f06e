-- Statements as their hearers had them. A room is a place together with exactly who was in it.
SELECT
    episode, seq, if(named IS NULL, actor, NULL) AS speaker, tick AS round, region AS room, data ->> 'kind' AS kind,
    text, list_sort(audience) AS hearers
FROM events ANTI JOIN (SELECT episode, name AS actor FROM agents WHERE kind = 'cast') USING (episode, actor)
WHERE tool = 'say' AND status = 'ok'
ORDER BY episode, room, hearers, seq
