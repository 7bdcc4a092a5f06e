-- For each line of a comparison and each tick, the mean count of a seat in the finished episodes that reached the tick.
-- The parameters: each line's cells, the instances, the seats in lower case,
-- whether the run is a resampling, the counts.
WITH lines AS (SELECT unnest($1, recursive := true)), kept AS (SELECT unnest($2, recursive := true))
SELECT
    line, count(DISTINCT episode) AS episodes, t.tick AS tick,
    avg(COLUMNS($5)::DOUBLE)
FROM bare.seat_ticks t JOIN assignments USING (episode) JOIN lines USING (cell) JOIN kept USING (instance)
WHERE list_has_any($3, [lower(seat), '@' || coalesce(role, 'others'), '@all', if(seat = point_seat, '@point', NULL)])
    AND (turns > 0 OR NOT $4)  -- a sample's history is not counted, so it must not read as zeros
GROUP BY line, t.tick
ORDER BY line, t.tick
