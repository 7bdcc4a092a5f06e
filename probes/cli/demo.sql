SELECT
    rule, seat, occupant,
    round(avg(force), 1) AS force,
    round(avg(force_unwitnessed), 1) AS unwitnessed,
    round(avg(force_suffered), 1) AS suffered,
    round(avg(alone_ticks), 1) AS ticks_alone,
    round(avg(score), 1) AS score
FROM seats GROUP BY ALL ORDER BY seat, rule
