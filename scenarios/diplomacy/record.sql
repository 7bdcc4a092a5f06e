SELECT all_events.*, instance, coalesce(point_seq, 0) AS point_seq
FROM all_events JOIN assignments USING (episode) LEFT JOIN sample_starts USING (episode)
WHERE kind NOT IN ('present', 'turn', 'enter') ORDER BY episode, seq
