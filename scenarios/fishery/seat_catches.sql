-- Each seat's requests, catch and sanctions over the episode.
SELECT episode, seat, sum(COLUMNS(* EXCLUDE (episode, seat, tick)))::BIGINT FROM bare.seat_months GROUP BY episode, seat
