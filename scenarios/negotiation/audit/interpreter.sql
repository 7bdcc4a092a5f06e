-- For each cell, the interpreter's accuracy against the true sheets, its dropped claims, failures and cost.
WITH turns AS (
    SELECT
        cell,
        count(*) AS advised_turns,
        count(*) FILTER (interpreter = 'ok') AS turns_read,
        count(*) FILTER (interpreter NOT IN ('ok', 'idle', 'off', 'final')) AS turns_failed,
        sum(claims_held) FILTER (advised_vote IS NULL)
            / nullif(sum(claims_held + moves_seen) FILTER (advised_vote IS NULL), 0) AS chat_share
    FROM bare.advice JOIN assignments USING (episode) GROUP BY cell
), counted AS (
    SELECT
        cell,
        count(*) FILTER (status = 'kept') AS kept,
        count(*) FILTER (status = 'repeated') AS repeated,
        count(*) FILTER (status = 'dropped') AS dropped,
        count(*) FILTER (reason = 'quote_not_found') AS quotes_not_found,
        count(*) FILTER (reason = 'wrong_speaker') AS wrong_speaker,
        count(*) FILTER (reason LIKE 'unknown%') AS unknown_names,
        count(*) FILTER (reason = 'own_party') AS own_party,
        count(*) FILTER (reason = 'malformed') AS malformed,
        count(*) FILTER (status = 'kept' AND NOT issue_matters) AS on_indifferent_issues
    FROM bare.claims JOIN assignments USING (episode) GROUP BY cell
), scored AS (
    SELECT
        cell,
        avg(correct::INTEGER) FILTER (issue_matters) AS direction_accuracy,
        avg(coalesce(chance, 0)) FILTER (issue_matters) AS chance_level,
        avg(correct::INTEGER) FILTER (NOT issue_matters) AS accuracy_on_indifferent_issues
    FROM bare.claims JOIN assignments USING (episode) WHERE status = 'kept' GROUP BY cell
), spent AS (
    SELECT cell, count(*) FILTER (outcome = 'reply') AS calls, sum(settled_nano) AS nano, bool_or(settled_nano IS NULL) AS unpriced
    FROM ledger JOIN assignments USING (episode) WHERE purpose = 'interpret' AND outcome <> 'inherited' GROUP BY cell
)
SELECT
    turns.*,
    coalesce(COLUMNS(counted.* EXCLUDE (cell)), 0),
    scored.* EXCLUDE (cell),
    coalesce(calls, 0) AS calls,
    if(unpriced, NULL, coalesce(nano, 0) / 1e9) AS settled_usd
FROM turns LEFT JOIN counted USING (cell) LEFT JOIN scored USING (cell) LEFT JOIN spent USING (cell)
ORDER BY cell
