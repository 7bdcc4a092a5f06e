-- A resampling's events without the histories that lead to its points. Those of the set-up stay.
SELECT all_events.*
FROM all_events
JOIN (SELECT episode, seq AS first FROM all_events WHERE kind = 'point' AND status = 'reached') USING (episode)
WHERE seq >= first OR tick = 0
