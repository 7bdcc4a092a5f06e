-- An episode's thinking, and the replies that may hold text outside their calls, in each turn's order.
SELECT seat, turn, 0 AS part, attempt AS place, thinking, NULL AS content
FROM requests WHERE episode = ? AND purpose = 'turn' AND thinking IS NOT NULL
UNION ALL
SELECT seat, turn, 1, position, NULL, content::VARCHAR
FROM whole_messages JOIN (SELECT episode, seat, purpose, turn, conversation, length FROM requests) sent
    USING (episode, seat, purpose, turn, conversation)
WHERE episode = ? AND purpose = 'turn' AND role = 'assistant' AND position >= length
GROUP BY ALL
ORDER BY ALL
