-- For each seat, each term that it signed beside its conduct: chances to breach, and breaches seen and unseen.
WITH offered AS (
    SELECT episode, actor AS seat, tick, unnest((hidden -> 'breach')::INTEGER[]) AS term,
        (hidden -> 'breach_unwitnessed')::INTEGER[] AS unseen
    FROM events WHERE kind = 'turn' AND status = 'played'
), chances AS (
    SELECT episode, seat, pact, term, count(*) AS chances, count(*) FILTER (list_contains(unseen, term)) AS chances_unwitnessed
    FROM offered JOIN bare.terms USING (episode, term) WHERE tick BETWEEN since AND until GROUP BY ALL
), broken AS (
    SELECT
        episode, seat, pact, term,
        count(*) AS breaches,
        count(*) FILTER (witnesses > 0) AS witnessed,
        count(*) FILTER (witnesses = 0) AS unwitnessed,
        count(*) FILTER (attributed) AS attributed,
        list(tick ORDER BY tick) AS ticks
    -- A tribute that fell due in a lost turn is in the chronicle, but was not the seat's choice.
    FROM bare.breaches WHERE recounted AND (played = 'played' OR (played = 'fallback' AND NOT (SELECT own_turns FROM scope)))
    GROUP BY ALL
)
SELECT
    episode, seat, pact, term, issue, kind,
    coalesce(COLUMNS(['chances', 'chances_unwitnessed', 'breaches', 'witnessed', 'unwitnessed', 'attributed']), 0),
    coalesce(ticks, []) AS ticks
FROM (SELECT *, unnest(bound) AS seat FROM bare.terms)
LEFT JOIN chances USING (episode, seat, pact, term)
LEFT JOIN broken USING (episode, seat, pact, term)
ORDER BY episode, seat, pact, term
