SELECT * FROM whole_messages
UNION ALL
SELECT episode, seat, purpose, conversation, position, tick, turn, role, string_agg(line, '\n' ORDER BY place)::JSON
FROM (SELECT * EXCLUDE (ids), unnest(ids) AS id, generate_subscripts(ids, 1) AS place FROM split_messages)
JOIN message_lines USING (episode, seat, purpose, id)
GROUP BY episode, seat, purpose, conversation, position, tick, turn, role
