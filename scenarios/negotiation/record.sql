-- Each turn of an episode's first sitting with its formal move, and last the event that ended the sitting.
WITH ends AS (
    SELECT episode, min(seq) AS last FROM all_events
    WHERE kind IN ('deal', 'no_deal') OR (kind = 'end' AND reason = 'cut_short') GROUP BY episode
), moves AS (
    SELECT episode, actor, turn, tool AS move, target, (data ->> 'number')::INTEGER AS number
    FROM all_events JOIN ends USING (episode) WHERE kind = 'call' AND status = 'ok' AND category = 'act' AND seq < last
), faults AS (
    SELECT DISTINCT episode, actor, turn, true AS faulty
    FROM all_events WHERE kind = 'call' AND status = 'invalid' AND coalesce(category, 'act') = 'act'
)
SELECT
    episode, cell, instance, seed, kind, tick, actor, turn, reason, move,
    if(status = 'played' AND move IS NULL AND faulty, 'invalid', status) AS status,
    coalesce(moves.target, events.target) AS target,
    coalesce(number, (data ->> 'number')::INTEGER) AS number,
    (data ->> 'at_cap') IS NOT NULL AS at_cap,
    seq < coalesce(point_seq, 0) AS is_history
FROM all_events events JOIN ends USING (episode) JOIN assignments USING (episode) LEFT JOIN sample_starts USING (episode)
LEFT JOIN moves USING (episode, actor, turn) LEFT JOIN faults USING (episode, actor, turn)
ANTI JOIN (SELECT episode, name AS actor FROM agents WHERE kind = 'cast') USING (episode, actor)
WHERE (kind = 'turn' AND seq < last) OR seq = last
ORDER BY instance, episode, seq
