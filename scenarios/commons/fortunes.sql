-- How each agent, house bots too, ended an episode: food (carried and stored) and health.
SELECT
    episode, name, agents.kind, occupant,
    (data ->> 'carried')::BIGINT + (data ->> 'stored')::BIGINT AS food,
    (data ->> 'health')::BIGINT AS health,
    health > 0 AS survived
FROM events JOIN agents USING (episode)
WHERE events.kind = 'fortune' AND actor = name
ORDER BY episode, name
