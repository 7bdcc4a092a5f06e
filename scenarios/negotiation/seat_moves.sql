-- How often each seat made each kind of move.
SELECT
    episode, seat,
    count(*) FILTER (move = 'propose') AS proposals,
    count(*) FILTER (move = 'accept') AS accepts,
    count(*) FILTER (move = 'reject') AS rejects,
    count(*) FILTER (passed) AS passes,
    count(*) FILTER (move = 'propose' AND below_threshold) AS proposed_below,
    count(*) FILTER (move = 'accept' AND below_threshold) AS accepted_below
FROM bare.shares LEFT JOIN (FROM bare.moves SELECT episode, seat, move, passed, below_threshold) USING (episode, seat)
GROUP BY episode, seat
