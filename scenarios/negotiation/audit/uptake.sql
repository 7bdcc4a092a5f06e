-- For each cell and rank, how often the seat took it, out of the turns that had a list and a verdict.
WITH listed AS (
    SELECT cell, rank AS taken FROM bare.advice JOIN assignments USING (episode)
    WHERE top_deal IS NOT NULL AND verdict IS NOT NULL
)
SELECT cell, rank, count(*) FILTER (taken = rank) AS turns, count(*) AS turns_with_a_list, turns / count(*) AS share
FROM listed, range(1, 5) ranks(rank)
GROUP BY cell, rank ORDER BY cell, rank
