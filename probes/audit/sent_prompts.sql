-- Messages and requests in one stream: each request comes just after the last message that it held.
SELECT * FROM (
    SELECT episode, seat, purpose, conversation, position, turn, NULL AS attempt, content, NULL AS params FROM messages
    UNION ALL
    SELECT episode, seat, purpose, conversation, length - 1, turn, attempt, NULL, params FROM requests
)
WHERE episode IN (SELECT unnest(?))
ORDER BY episode, seat, purpose, conversation, position, attempt NULLS FIRST
