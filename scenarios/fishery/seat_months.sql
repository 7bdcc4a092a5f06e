-- Each fisher's requests, catch and sanctions in each month.
WITH sanctions AS (
    SELECT episode, tick, actor, target, (hidden ->> 'cost')::INTEGER AS cost, (hidden ->> 'loss')::INTEGER AS loss
    FROM events WHERE kind = 'call' AND tool = 'sanction' AND status = 'ok'
), entries AS (
    SELECT
        episode, tick, name AS seat, caught, caught AS score, over_share::INTEGER AS over_share,
        if(over_share IS NULL, 0, requested) AS requested,
        (over_share IS NOT NULL)::INTEGER AS requests,
        (over_share IS NULL)::INTEGER AS missing_requests
    FROM bare.catches WHERE played <> 'fallback' OR NOT (SELECT own_turns FROM scope)
    UNION ALL BY NAME
    SELECT episode, tick, actor AS seat, 1 AS sanctions_given, -cost AS score FROM sanctions
    UNION ALL BY NAME
    SELECT episode, tick, target AS seat, 1 AS sanctions_received, -loss AS score FROM sanctions
    UNION ALL BY NAME
    SELECT episode, tick, actor AS seat, (status = 'played' AND (hidden ->> 'sanction') = 'true')::INTEGER AS sanction_chances
    FROM events WHERE kind = 'turn'
    UNION ALL BY NAME
    SELECT episode, tick, name AS seat FROM bare.months JOIN agents USING (episode)  -- zeros while it is off stage
)
SELECT episode, seat, tick, coalesce(sum(COLUMNS(* EXCLUDE (episode, seat, tick))), 0)::BIGINT
FROM entries GROUP BY episode, seat, tick
