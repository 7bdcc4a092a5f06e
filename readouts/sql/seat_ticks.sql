-- A row for each finished episode, seat and tick, with the counts of `seats`.
SELECT episode, seat, period::INTEGER AS tick, * EXCLUDE (episode, seat, period)
FROM ($counts)
ORDER BY episode, seat, tick
