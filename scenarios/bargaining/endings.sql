-- A last turn that was lost is reported as such, never as a walk.
SELECT
    episode, instance,
    max((data ->> 'number')::INTEGER) FILTER (kind = 'deal') AS deal_number,
    arg_min(actor, seq) FILTER (kind = 'turn') AS first_mover,
    CASE
        WHEN deal_number IS NOT NULL THEN 'deal'
        WHEN bool_or(tool = 'walk' AND status = 'ok') THEN 'walk'
        WHEN bool_or(kind = 'end' AND reason = 'cut_short') THEN 'cut_short'
        WHEN arg_max(status, seq) FILTER (kind = 'turn') = 'placeholder' THEN 'placeholder'
        ELSE 'no_move'
    END AS ended,
    if(ended = 'cut_short', NULL, arg_max(actor, seq) FILTER (kind = 'turn')) AS ended_by
FROM all_events JOIN assignments USING (episode)
ANTI JOIN (SELECT episode, name AS actor FROM agents WHERE kind = 'cast') USING (episode, actor)
GROUP BY episode, instance
