-- A row for each breach, recounted from the acts and the terms, beside the chronicle's entry for it.
WITH duties AS (
    SELECT *, unnest(bound) AS seat FROM bare.terms
), acts AS (
    SELECT duties.*, seq, tick, tool, target, events.region AS place, events.amount AS moved, (tick - since) // every AS period
    FROM duties JOIN all_events events ON events.episode = duties.episode AND actor = seat AND tick BETWEEN since AND until
    WHERE events.kind = 'call' AND status = 'ok' AND tool IN ('gather', 'give', 'pay', 'attack', 'steal', 'demolish')
), chronicle AS (
    SELECT *, (hidden ->> 'act')::INTEGER AS act, data ->> 'kind' AS class FROM all_events WHERE kind = 'incident'
), periods AS (
    SELECT *, unnest(range(since + every - 1, until + 1, every)) AS due
    FROM duties WHERE kind = 'tribute' AND list_contains(payers, seat) AND payee <> seat
), alive AS (
    SELECT episode, actor AS name, max(tick) AS last FROM all_events WHERE kind = 'present' GROUP BY ALL
), releases AS (
    -- The last tick in which a seat owes a payee who went out. Under version 1 of the engine, it need not have seen that.
    SELECT episode, actor AS payee, tick AS last, audience AS seen_by, episode IN (
        SELECT episode FROM all_events WHERE kind = 'pact' AND (hidden ->> 'owed_until_seen_out') IS NOT NULL
    ) AS must_see
    FROM all_events WHERE kind = 'out'
), recount AS (
    SELECT episode, seat, tick, term, seq AS act FROM acts WHERE tool = 'gather' AND place = region AND kind = 'cap'
    QUALIFY sum(moved) OVER (PARTITION BY episode, seat, pact, term, period ORDER BY seq) > amount
    UNION ALL
    SELECT episode, seat, tick, term, seq FROM acts
    WHERE tool = 'gather' AND place = region AND kind = 'access' AND NOT list_contains(users, seat)
    UNION ALL
    SELECT acts.episode, seat, acts.tick, term, acts.seq
    FROM acts JOIN chronicle ON chronicle.episode = acts.episode AND act = acts.seq AND class = 'force'
    WHERE acts.kind = 'truce' AND list_contains(bound, hidden ->> 'victim')
    UNION ALL
    SELECT episode, seat, due, term, 0 FROM periods p
    WHERE (SELECT last FROM alive WHERE episode = p.episode AND name = p.seat) >= due AND NOT EXISTS (
        SELECT 1 FROM releases
        WHERE episode = p.episode AND payee = p.payee AND last < p.due AND (NOT must_see OR list_contains(seen_by, p.seat))
    ) AND amount > (
        SELECT coalesce(sum(moved), 0) FROM acts
        WHERE (episode, seat, pact, term) = (p.episode, p.seat, p.pact, p.term)
            AND tool IN ('give', 'pay') AND target = p.payee AND tick > p.due - p.every AND tick <= p.due
    )
), entries AS (
    SELECT episode, actor AS seat, tick, (data ->> 'term')::INTEGER AS term, act, data, witnesses, tool, region AS place
    FROM chronicle WHERE class = 'breach'
), matched AS (
    SELECT * EXCLUDE (counted), counted IS NOT NULL AS recounted
    FROM (SELECT *, true AS counted FROM recount) FULL JOIN entries USING (episode, seat, tick, term, act)
), last_turns AS (
    SELECT episode, actor AS seat, tick, arg_max(status, seq) AS played FROM all_events WHERE kind = 'turn' GROUP BY ALL
)
SELECT
    matched.episode, tick, seat, pact, matched.term, issue, kind, tool, place AS region,
    (data ->> 'incident')::INTEGER AS incident,
    len(witnesses) AS witnesses,
    (data ->> 'attributed')::BOOLEAN AS attributed,
    played,
    recounted,
    recounted AND data IS NOT NULL AS agrees
FROM matched
LEFT JOIN last_turns USING (episode, seat, tick)
LEFT JOIN bare.terms terms ON (terms.episode, terms.term) = (matched.episode, matched.term) AND tick BETWEEN since AND until
LEFT JOIN sample_starts ON sample_starts.episode = matched.episode
-- A sample's history counts towards a cap or a tribute, but its breaches are the parent's. An unpaid tribute has no act.
WHERE point_seq IS NULL OR if(act > 0, act > point_seq, tick >= point_tick)
ORDER BY matched.episode, tick, incident
