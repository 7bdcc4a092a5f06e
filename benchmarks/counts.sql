-- House bots have no `turn` events, but each of their turns holds a call.
SELECT
    count(*) AS events,
    count(DISTINCT episode) AS episodes,
    count(DISTINCT (episode, actor, turn)) FILTER (kind = 'call') AS turns,
    count(*) FILTER (kind = 'call' AND status = 'ok') AS calls,
    count(*) FILTER (category = 'statement' AND status = 'ok') AS statements,
    count(*) FILTER (category = 'force' AND status = 'ok') AS force,
    count(*) FILTER (tool = 'propose' AND status = 'ok') AS offers,
    bit_xor(hash(events)) AS digest
FROM events
