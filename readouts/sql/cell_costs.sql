-- Calls, tokens and dollars for each cell. Preflights belong to none.
SELECT
    coalesce(cell, '(preflight)') AS cell,
    sum(COLUMNS('^calls$|^faults$|_tokens$'))::BIGINT,
    if(bool_or(settled_usd IS NULL), NULL, sum(settled_usd)) AS settled_usd,
    sum(reserved_usd) AS reserved_usd
FROM bare.costs LEFT JOIN assignments USING (episode)
GROUP BY 1 HAVING sum(calls + faults) > 0 ORDER BY 1
