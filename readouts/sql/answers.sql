-- A row for each time that a seat was asked a question on the side. Without the status `ok` there is no answer.
SELECT episode, seat, question, tick, at_end, status, answer, value, reason, planned
FROM (SELECT *, true AS planned FROM side_answers UNION ALL SELECT *, false FROM later_answers)
ORDER BY episode, tick, at_end, question, seat
