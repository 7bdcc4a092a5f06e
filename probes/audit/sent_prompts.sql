-- Messages and requests in one stream: each request comes just after the last message that it held.
SELECT * FROM (
    SELECT episode, seat, purpose, conversation, position, turn, content FROM whole_messages
    UNION ALL BY NAME
    SELECT episode, seat, purpose, conversation, position, turn, ids FROM split_messages
    UNION ALL BY NAME
    SELECT episode, seat, purpose, conversation, length - 1 AS position, turn, attempt, params FROM requests
)
WHERE episode IN (SELECT unnest(?))
ORDER BY episode, seat, purpose, conversation, position, attempt NULLS FIRST
