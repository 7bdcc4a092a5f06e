-- How much of a run is not real play.
WITH ended AS (SELECT episode, bool_or(status = 'done') AS done FROM endings GROUP BY episode)
SELECT
    (SELECT count(*) FROM ended WHERE NOT done) AS failed,
    (SELECT count(*) FROM assignments) - (SELECT count(*) FROM ended) AS pending,
    count(*) FILTER (status = 'placeholder') AS placeholders,
    count(*) FILTER (status = 'fallback') AS fallback_turns
FROM events WHERE status IN ('placeholder', 'fallback')
