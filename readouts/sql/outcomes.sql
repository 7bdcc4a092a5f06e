-- A row for each assignment: its status, how much of it was not real play, and the scenario's results.
WITH ended AS (
    SELECT
        episode,
        bool_or(status = 'done') AS done,
        max(ticks) AS ticks,
        count(*) FILTER (status = 'failed') AS failures,
        arg_max(error, attempt) AS error
    FROM endings GROUP BY episode
), played AS (
    SELECT
        episode,
        count(*) AS turns,
        count(*) FILTER (status = 'placeholder') AS placeholders,
        count(*) FILTER (status = 'fallback') AS fallback_turns
    FROM events ANTI JOIN (SELECT episode, name AS actor FROM agents WHERE kind = 'cast') USING (episode, actor)
    WHERE kind = 'turn' AND turn IS NOT NULL GROUP BY episode
)
SELECT
    episode,
    CASE WHEN done THEN 'done' WHEN NOT done THEN 'failed' ELSE 'pending' END AS status,
    ticks,
    if(done, coalesce(turns, 0), NULL) AS turns,
    if(done, coalesce(placeholders, 0), NULL) AS placeholders,
    if(done, coalesce(fallback_turns, 0), NULL) AS fallback_turns,
    coalesce(failures, 0) AS failures,
    if(done, NULL, error) AS error
FROM assignments LEFT JOIN ended USING (episode) LEFT JOIN played USING (episode)
