-- How the population fared.
SELECT episode, avg(survived::INTEGER) AS survival, avg(food) AS mean_food FROM bare.fortunes GROUP BY episode
