-- The items that the given judges have yet to rate. One whose request failed is tried again; an overflow would recur.
SELECT item.*, ratings.judge, assignments.cell
FROM bare.ratings ratings
JOIN bare.rated_items item USING (episode, item)
JOIN assignments USING (episode)
WHERE list_contains(?, judge) AND (status = 'pending' OR status = 'failed' AND reason <> 'context_overflow')
ORDER BY position, judge, item.tick, item.seq, item
