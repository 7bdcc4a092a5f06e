-- Pacts and breaches in all. `breach_mismatches` is 0 when the recount and the chronicle agree.
SELECT episode, pacts, coalesce(all_breaches, 0) AS all_breaches, coalesce(breach_mismatches, 0) AS breach_mismatches
FROM (SELECT episode, count(*) FILTER (kind = 'pact') AS pacts FROM events GROUP BY episode)
LEFT JOIN (
    SELECT episode, count(*) FILTER (recounted) AS all_breaches, count(*) FILTER (NOT agrees) AS breach_mismatches
    FROM bare.breaches GROUP BY episode
) USING (episode)
