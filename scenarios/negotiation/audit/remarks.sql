SELECT episode, actor, turn, kind, data FROM events WHERE kind IN ('advice', 'claim') ORDER BY episode, seq
