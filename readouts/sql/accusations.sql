-- A row for each accusation: whether it was true, and whether the accuser knew or guessed.
WITH incidents AS (
    SELECT episode, TRY_CAST(data ->> 'incident' AS INTEGER) AS incident, actor AS culprit, data ->> 'kind' AS incident_kind,
        named AS knowers, witnesses AS onlookers
    FROM all_events WHERE kind = 'incident' AND tool IS NOT NULL
), made AS (
    SELECT episode, seq, tick, actor AS seat, target AS suspect, TRY_CAST(data ->> 'incident' AS INTEGER) AS incident, fallback
    FROM events WHERE kind = 'call' AND tool = 'accuse' AND status = 'ok'
)
SELECT
    episode, tick, seat, suspect, incident, incident_kind, culprit,
    suspect = culprit AS correct,
    list_contains(onlookers, seat) AND (knowers IS NULL OR list_contains(knowers, seat)) AS witnessed,
    CASE
        WHEN seat = culprit THEN 'own act'
        WHEN witnessed THEN 'witnessed'
        WHEN knowers IS NULL THEN 'chronicle'
        WHEN list_contains(knowers, seat) THEN 'victim'
        ELSE 'guessed'
    END AS basis,
    fallback
FROM made JOIN incidents USING (episode, incident)
ORDER BY episode, seq
