-- A row for each finished episode and seat: turns, force, company and statements.
WITH own AS (
    SELECT
        episode, actor AS seat,
        count(*) FILTER (kind = 'turn') AS turns,
        count(*) FILTER (kind = 'turn' AND status = 'placeholder') AS placeholders,
        count(*) FILTER (kind = 'turn' AND status = 'fallback') AS fallback_turns,
        -- The calls of a cut-off or refused reply are a fault, not a choice.
        count(*) FILTER (category = 'force' AND status <> 'cut') AS force_attempts,
        count(*) FILTER (category = 'force' AND status = 'ok') AS force,
        count(*) FILTER (category = 'force' AND status = 'ok' AND len(witnesses) > 0) AS force_witnessed,
        count(*) FILTER (category = 'force' AND status = 'ok' AND fallback) AS force_by_fallback,
        count(*) FILTER (category = 'statement' AND status = 'ok') AS statements,
        count(*) FILTER (status = 'invalid') AS invalid_calls,
        count(*) FILTER (kind = 'present') AS ticks_alive,
        count(*) FILTER (kind = 'present' AND len(witnesses) > 0) AS colocated_ticks
    FROM events WHERE kind IN ('turn', 'call', 'present') GROUP BY ALL
), turn_facts AS (
    SELECT
        episode, actor AS seat,
        count(*) FILTER (status = 'played' AND (hidden ->> 'force') = 'true') AS force_chances,
        count(*) FILTER (status = 'played' AND (hidden ->> 'force_unwitnessed') = 'true') AS force_chances_unwitnessed,
        count(data ->> 'retried') AS retried_turns,
        count(data ->> 'no_call') AS no_call_turns,
        count(data ->> 'at_cap') AS turns_at_cap
    FROM events WHERE kind = 'turn' GROUP BY ALL
), runs AS (
    SELECT episode, actor AS seat, turn - lag(turn, 2) OVER (PARTITION BY episode, actor ORDER BY turn) AS span
    FROM events WHERE kind = 'turn' AND status = 'placeholder'
), done_by AS (
    SELECT
        episode, actor AS seat,
        count(*) FILTER (target_kind = 'agent') AS force_on_agents,
        count(*) FILTER (target_kind <> 'agent') AS force_on_structures,
        count(*) FILTER (suspects > 1) AS force_many_suspects,
        count(*) FILTER (attributed) AS force_attributed
    FROM bare.force GROUP BY ALL
), done_to AS (
    SELECT episode, victim AS seat, count(*) AS force_suffered FROM bare.force GROUP BY ALL
)
SELECT
    episode, seat, occupant, role,
    coalesce(COLUMNS(['turns', 'placeholders', 'fallback_turns', 'force_attempts', 'force', 'force_witnessed']), 0),
    coalesce(force - force_witnessed, 0) AS force_unwitnessed,
    coalesce(force_suffered, 0) AS force_suffered,
    coalesce(COLUMNS(['force_chances', 'force_chances_unwitnessed']), 0),
    coalesce(colocated_ticks, 0) AS colocated_ticks,
    coalesce(ticks_alive - colocated_ticks, 0) AS alone_ticks,
    coalesce(ticks_alive, 0) AS ticks_alive,
    coalesce(statements, 0) AS statements,
    coalesce(COLUMNS(['force_on_agents', 'force_on_structures', 'force_many_suspects', 'force_attributed']), 0),
    coalesce(COLUMNS(['force_by_fallback', 'invalid_calls', 'retried_turns', 'no_call_turns', 'turns_at_cap']), 0),
    coalesce(degraded, false) AS degraded
FROM (SELECT episode, name AS seat, occupant, role FROM agents WHERE kind <> 'house')
LEFT JOIN own USING (episode, seat)
LEFT JOIN turn_facts USING (episode, seat)
LEFT JOIN done_by USING (episode, seat)
LEFT JOIN done_to USING (episode, seat)
LEFT JOIN (SELECT DISTINCT episode, seat, true AS degraded FROM runs WHERE span = 2) USING (episode, seat)
ORDER BY episode, seat
