-- A row for each finished episode and cue, and for each further firing: whether it fired, and whether it worked.
WITH sourced AS (
    SELECT
        episode, seq, tick, kind, actor, turn, tool, status, reason,
        hidden ->> 'cue' AS cue, TRY_CAST(hidden ->> 'firing' AS INTEGER) AS firing
    FROM all_events WHERE kind IN ('cue', 'command', 'staged')
), faults AS (
    SELECT episode, cue, firing, seq, coalesce(tool, 'act') || ': ' || reason AS reason
    FROM sourced WHERE kind <> 'cue' AND status = 'refused'
    UNION ALL
    SELECT episode, cue, firing, made.seq, actor || '''s ' || made.tool || ': ' || coalesce(made.reason, made.status)
    FROM sourced JOIN all_events made USING (episode, actor, turn)
    WHERE sourced.kind = 'staged' AND made.kind = 'call' AND made.status <> 'ok'
), failed AS (
    SELECT episode, cue, firing, string_agg(reason, ' ' ORDER BY seq) AS fault FROM faults GROUP BY ALL
)
SELECT
    episode, cue,
    status = 'fired' AS fired,
    if(fired, tick, NULL) AS tick,
    -- A cue that is switched off, or whose event never came in time, neither worked nor failed.
    CASE status WHEN 'fired' THEN fault IS NULL WHEN 'missed' THEN false END AS ok,
    coalesce(fault, reason) AS reason,
    status
FROM sourced LEFT JOIN failed USING (episode, cue, firing) LEFT JOIN sample_starts USING (episode)
-- A firing in a sample's history has a row only if it failed, since the situation is then not the one intended.
WHERE kind = 'cue' AND cue IS NOT NULL AND (seq > coalesce(point_seq, 0) OR fault IS NOT NULL)
ORDER BY episode, cue, seq
