-- Where each sample's history ends. A run that is no resampling has no rows.
SELECT episode, seq AS point_seq, tick AS point_tick FROM all_events WHERE kind = 'point' AND status = 'reached'
