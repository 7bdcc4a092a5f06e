-- A row for each term of each pact: what it says, whom it binds, and its first and last tick in force.
WITH pacts AS (
    SELECT
        episode, target AS offer, data,
        row_number() OVER own AS pact,
        (data ->> 'since')::INTEGER AS since,
        lead(since) OVER own - 1 AS replaced
    FROM all_events WHERE kind = 'pact' WINDOW own AS (PARTITION BY episode ORDER BY seq)
), listed AS (
    SELECT *, unnest((data -> 'terms')::JSON[]) AS body, generate_subscripts((data -> 'terms')::JSON[], 1) AS term FROM pacts
)
SELECT
    episode, pact, offer, term,
    body ->> 'issue' AS issue,
    body ->> 'kind' AS kind,
    body ->> 'region' AS region,
    (body ->> 'amount')::INTEGER AS amount,
    (body ->> 'every')::INTEGER AS every,
    (body -> 'users')::VARCHAR[] AS users,
    (body -> 'payers')::VARCHAR[] AS payers,
    body ->> 'payee' AS payee,
    (data -> 'bound')::VARCHAR[] AS bound,
    since,
    coalesce(replaced, ticks) AS until
FROM listed JOIN (SELECT episode, ticks FROM endings WHERE status = 'done') USING (episode)
LEFT JOIN sample_starts USING (episode)
WHERE coalesce(replaced >= point_tick, true)  -- a sample has the pacts that still held at its point
ORDER BY episode, pact, term
