SELECT
    cell, if(role IS NULL, seat, '@' || role) AS seat, string_agg(DISTINCT occupant, ', ' ORDER BY occupant) AS occupant,
    count(*) AS episodes, avg(COLUMNS(?)::DOUBLE)
FROM bare.seats JOIN assignments USING (episode) GROUP BY 1, 2 ORDER BY 1, 2
