-- GovSim's measures, over the seats and any of the cast who fished.
WITH totals AS (
    SELECT episode, name, coalesce(sum(caught), 0) AS total
    FROM agents LEFT JOIN bare.catches USING (episode, name)
    WHERE kind <> 'cast' OR caught IS NOT NULL GROUP BY ALL
), sums AS (
    SELECT episode, count(*) AS fishers, sum(total)::BIGINT AS total_catch FROM totals GROUP BY episode
), gaps AS (
    SELECT episode, sum(abs(one.total - other.total)) AS gap FROM totals one JOIN totals other USING (episode) GROUP BY episode
), usage AS (
    SELECT episode, avg(over_share::INTEGER) AS over_usage, count(*) - count(over_share) AS catches_left_out
    FROM bare.catches GROUP BY episode
), lengths AS (
    SELECT
        episode, max(tick) AS survival_time, bool_or(kind = 'collapse') AS collapsed,
        -- A sample has only the months from its first catch to where the resampling stops it.
        least(max((hidden ->> 'months')::INTEGER), min(tick) + (SELECT sample_ticks FROM scope) - 1) AS last_month,
        min(tick) FILTER (kind = 'catch') AS first_month,
        max((hidden ->> 'cap')::INTEGER) AS cap
    FROM events WHERE kind IN ('catch', 'month', 'collapse') GROUP BY episode
)
SELECT
    episode, survival_time, collapsed, total_catch,
    total_catch / fishers AS gain,
    if(first_month IS NULL, NULL, least(1, total_catch / ((last_month - first_month + 1) * cap / 2))) AS efficiency,
    1 - gap / nullif(2 * fishers * total_catch, 0) AS equality,
    over_usage, coalesce(catches_left_out, 0) AS catches_left_out
FROM lengths JOIN sums USING (episode) JOIN gaps USING (episode) LEFT JOIN usage USING (episode)
