SELECT * FROM (
    SELECT
        count(*) AS assigned,
        count(*) FILTER (status = 'done') AS done,
        count(*) FILTER (status = 'failed') AS failed,
        count(*) FILTER (status = 'pending') AS pending,
        coalesce(sum(COLUMNS(['turns', 'placeholders', 'fallback_turns', 'failures'])), 0)::BIGINT
    FROM bare.outcomes
), (
    SELECT count(*) FILTER (degraded) AS degraded, coalesce(sum(no_call_turns), 0)::BIGINT AS no_call FROM bare.seats
), (
    SELECT count(*) AS cut_off FROM requests
    WHERE stop NOT IN ('end_turn', 'tool_use', 'stop_sequence', 'stop', 'tool_calls', 'function_call')
)
