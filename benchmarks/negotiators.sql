SELECT
    count(*) AS episodes,
    avg(deal::INTEGER) AS deal_rate,
    avg("primary") AS "primary",
    sum(accepts_below_threshold + proposals_below_threshold)::INTEGER AS below_threshold,
    -- Of the seat that differs from the rest, where there is one.
    (SELECT avg(capacity_share) FROM seats WHERE role = 'focal') AS focal_share
FROM outcomes
