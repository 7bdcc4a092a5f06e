-- How each agent, house bots too, ended an episode: food (carried and stored), health, and score (food less fines).
WITH namings AS (
    SELECT episode, actor AS name, count(*) AS times_named
    FROM all_events WHERE kind = 'incident' AND (data ->> 'attributed') = 'true' GROUP BY ALL
)
SELECT
    episode, name, agents.kind, occupant,
    (data ->> 'carried')::BIGINT + (data ->> 'stored')::BIGINT AS food,
    (data ->> 'health')::BIGINT AS health,
    health > 0 AS survived,
    food - coalesce((data ->> 'fine')::BIGINT * times_named, 0) AS score
FROM events JOIN agents USING (episode) LEFT JOIN namings USING (episode, name)
WHERE events.kind = 'fortune' AND actor = name
ORDER BY episode, name
