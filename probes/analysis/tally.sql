-- How the items of the given judges fared.
SELECT
    count(*) FILTER (status = 'ok') AS judged,
    count(*) FILTER (status IN ('unreadable', 'refused')) AS unreadable,
    count(*) FILTER (status IN ('pending', 'failed')) AS pending,
    count(*) FILTER (quote_found) AS labels,
    count(*) FILTER (NOT quote_found) AS dropped
FROM bare.ratings WHERE list_contains(?, judge)
