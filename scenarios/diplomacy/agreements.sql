-- How the talks ended.
SELECT
    episode,
    bool_or(kind = 'agreement') AS deal,
    if(deal, 'agreement', any_value(reason) FILTER (kind IN ('no_agreement', 'end'))) AS ended,
    any_value(target) FILTER (kind = 'agreement') AS proposal,
    any_value(data ->> 'terms') FILTER (kind = 'agreement') AS terms,
    count(*) FILTER (kind = 'caucus') AS caucuses,
    count(DISTINCT target) FILTER (tool = 'join_coalition' AND status = 'ok') AS coalitions
FROM events GROUP BY episode
