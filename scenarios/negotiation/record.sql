-- Each turn of an episode's first sitting with its formal move, and last the event that ended the sitting.
WITH ends AS (
    SELECT episode, min(seq) AS last FROM events WHERE kind IN ('deal', 'no_deal') GROUP BY episode
), moves AS (
    SELECT episode, actor, turn, tool AS move, target, (data ->> 'number')::INTEGER AS number
    FROM events JOIN ends USING (episode) WHERE kind = 'call' AND status = 'ok' AND category = 'act' AND seq < last
)
SELECT
    episode, cell, instance, seed, kind, tick, actor, turn, status, reason, move,
    coalesce(moves.target, events.target) AS target,
    coalesce(number, (data ->> 'number')::INTEGER) AS number,
    (data ->> 'at_cap') IS NOT NULL AS at_cap
FROM events JOIN ends USING (episode) JOIN assignments USING (episode) LEFT JOIN moves USING (episode, actor, turn)
WHERE (kind = 'turn' AND seq < last) OR seq = last
ORDER BY instance, episode, seq
