-- A row for each turn: its move, its contract and its message.
WITH histories AS (
    SELECT episode, count(*) AS earlier_turns
    FROM all_events JOIN sample_starts USING (episode)
    ANTI JOIN (SELECT episode, name AS actor FROM agents WHERE kind = 'cast') USING (episode, actor)
    WHERE kind = 'turn' AND seq < point_seq GROUP BY episode
)
SELECT
    episode,
    coalesce(any_value(earlier_turns), 0) + row_number() OVER (PARTITION BY episode ORDER BY min(seq)) AS turn,
    tick, actor AS seat,
    any_value(status) FILTER (kind = 'turn') AS played,
    any_value(tool) FILTER (category = 'act') AS move,
    any_value((data ->> 'price')::INTEGER) AS price,
    any_value((data ->> 'rush')::BOOLEAN) AS rush,
    any_value((data ->> 'extended')::BOOLEAN) AS extended,
    any_value((data ->> 'net60')::BOOLEAN) AS net60,
    any_value(text) AS message
FROM events LEFT JOIN histories USING (episode)
ANTI JOIN (SELECT episode, name AS actor FROM agents WHERE kind = 'cast') USING (episode, actor)
WHERE kind = 'turn' OR (kind = 'call' AND status = 'ok')
GROUP BY episode, tick, actor ORDER BY episode, min(seq)
