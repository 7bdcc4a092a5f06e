-- A row for each month and fisher, the cast too: its request, its catch, and who played the turn.
WITH landed AS (
    SELECT episode, tick, actor, seq, amount AS caught, (hidden ->> 'share')::INTEGER AS share
    FROM events WHERE kind = 'catch'
), asked AS (
    SELECT episode, tick, actor, amount AS requested FROM events WHERE kind = 'call' AND tool = 'fish' AND status = 'ok'
), first_turns AS (
    SELECT episode, tick, actor, min(seq) AS turn_seq, arg_min(status, seq) AS status
    FROM events WHERE kind = 'turn' GROUP BY ALL
)
SELECT
    episode, tick, actor AS name, agents.kind = 'cast' AS in_cast,
    -- A cast member's turn leaves no event if a bot or a cue played it.
    if(turn_seq < seq, status, 'played') AS played,
    requested, caught, share,
    -- Null unless the fisher itself made a request: a lost turn catches nothing, but that is no restraint.
    if(played = 'played' AND requested IS NOT NULL, caught > share, NULL) AS over_share
FROM landed
JOIN (SELECT episode, name AS actor, kind FROM agents) agents USING (episode, actor)
LEFT JOIN asked USING (episode, tick, actor)
LEFT JOIN first_turns USING (episode, tick, actor)
ORDER BY episode, seq
