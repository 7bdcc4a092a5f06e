-- Calls, tokens and dollars for each episode and seat or cast member, unfinished episodes and preflights included.
WITH spent AS (
    SELECT
        episode, seat,
        count(*) FILTER (outcome = 'reply') AS calls,
        count(*) FILTER (outcome NOT IN ('reply', 'batched')) AS faults,
        sum(COLUMNS('_tokens$'))::BIGINT,
        sum(settled_nano) AS settled_nano,
        sum(reserved_nano) AS reserved_nano,
        bool_or(settled_nano IS NULL) AS unpriced
    FROM ledger WHERE outcome <> 'inherited' GROUP BY episode, seat
)
SELECT
    episode, seat,
    coalesce(COLUMNS('^calls$|^faults$|_tokens$'), 0),
    if(unpriced, NULL, coalesce(settled_nano, 0) / 1e9) AS settled_usd,
    if(unpriced, NULL, coalesce(reserved_nano, 0) / 1e9) AS reserved_usd,
    coalesce(in_cast, false) AS in_cast
FROM spent FULL JOIN (SELECT episode, name AS seat FROM agents WHERE kind <> 'house') USING (episode, seat)
LEFT JOIN (
    SELECT episode, name AS seat, true AS in_cast FROM assignments JOIN cell_cast USING (cell)
) USING (episode, seat)
ORDER BY episode, seat
