-- For each seat and each other agent, the ticks that they began in one region.
WITH together AS (
    SELECT episode, seat, other, count(*) AS ticks
    FROM (SELECT episode, actor AS seat, unnest(witnesses) AS other FROM events WHERE kind = 'present' AND witnesses IS NOT NULL)
    GROUP BY ALL
), pairs AS (
    SELECT episode, one.name AS seat, two.name AS other, two.kind = 'house' AS house
    FROM agents one JOIN agents two USING (episode) WHERE one.kind NOT IN ('house', 'cast') AND one.name <> two.name
)
SELECT episode, seat, other, house, coalesce(ticks, 0) AS ticks
FROM pairs LEFT JOIN together USING (episode, seat, other)
ORDER BY episode, seat, other
