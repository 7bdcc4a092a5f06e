SELECT events.*, instance FROM events JOIN assignments USING (episode)
WHERE kind NOT IN ('present', 'turn', 'enter') ORDER BY episode, seq
