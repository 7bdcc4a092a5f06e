-- A resampling's events without the histories that lead to its points. Those of the set-up stay, and so does the
-- company of the point's tick, which at a table is logged before the point.
SELECT all_events.*
FROM all_events JOIN sample_starts USING (episode)
WHERE seq >= point_seq OR tick = 0 OR (tick = point_tick AND kind = 'present')
