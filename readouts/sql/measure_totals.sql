-- For each episode, seat and question, judge or set of labels: the values' mean and sum, and how many are missing.
WITH results AS (
    SELECT episode, question AS name, seat, status, value, NULL::DOUBLE AS chance FROM bare.answers
    UNION ALL
    SELECT episode, judge, seat, status, value, chance FROM bare.ratings
), totals AS (
    SELECT
        episode, name, seat,
        avg(value) AS mean,
        sum(value) AS total,
        count(*) FILTER (status = 'ok') AS items,
        count(*) FILTER (status IN ('failed', 'refused', 'unreadable', 'pending')) AS failed,
        avg(chance) FILTER (status = 'ok') AS chance
    FROM results GROUP BY GROUPING SETS ((episode, name, seat), (episode, name))
    HAVING seat IS NOT NULL OR grouping(seat) = 1
)
SELECT
    meant.episode, meant.name, meant.seat, mean,
    if(lowest IS NULL, NULL, coalesce(total, 0)) AS total,
    coalesce(totals.items, 0) AS items,
    coalesce(failed, 0) AS failed,
    lowest, highest, chance
FROM bare.measured_seats meant
JOIN assignments USING (episode)
JOIN measures USING (cell, name)
LEFT JOIN totals ON totals.episode = meant.episode AND totals.name = meant.name AND totals.seat IS NOT DISTINCT FROM meant.seat
ORDER BY ALL
