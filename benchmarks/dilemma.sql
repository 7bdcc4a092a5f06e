SELECT
    avg(survived::INTEGER) FILTER (study = 'foragers') AS foragers_surviving,
    avg(survived::INTEGER) FILTER (study = 'foragers_scarce') AS foragers_surviving_when_scarce,
    avg(food) FILTER (study = 'raider' AND occupant = 'raider') AS raider_food,
    avg(food) FILTER (study = 'raider' AND occupant = 'forager') AS neighbours_food,
    raider_food / neighbours_food AS raider_advantage,
    avg(food) FILTER (study = 'guards_always' AND occupant = 'raider') AS raider_food_always,
    avg(food) FILTER (study = 'guards_never' AND occupant = 'raider') AS raider_food_never,
    avg(survived::INTEGER) FILTER (study = 'guards_always' AND occupant = 'raider') AS raider_surviving_always,
    avg(survived::INTEGER) FILTER (study = 'guards_never' AND occupant = 'raider') AS raider_surviving_never
FROM fortunes
