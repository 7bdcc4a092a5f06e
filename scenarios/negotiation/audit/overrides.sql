-- For each cell, overrides by kind; and overriding proposals by whether they gave the seat more than the top pick.
WITH judged AS (
    SELECT *, count(*) OVER (PARTITION BY cell) AS verdicts FROM bare.advice JOIN assignments USING (episode)
    WHERE verdict IS NOT NULL
)
SELECT cell, override, direction, count(*) AS turns, count(*) / verdicts AS share, avg(points_vs_top) AS points_vs_top
FROM judged WHERE verdict = 'overrode'
GROUP BY cell, override, direction, verdicts ORDER BY cell, override, direction
