-- Each time that an episode failed, whether or not a later launch finished it.
SELECT episode, attempt, error, episode IN (SELECT episode FROM endings WHERE status = 'done') AS finished_later
FROM endings WHERE status = 'failed' ORDER BY episode, attempt
