-- An advised seat's uptake, and how often its top pick was truly feasible.
SELECT
    episode, seat,
    count(verdict) AS advice_verdicts,
    count(*) FILTER (verdict = 'followed') AS advice_followed,
    advice_followed / nullif(advice_verdicts, 0) AS uptake,
    count(top_deal) AS top_picks,
    count(*) FILTER (top_feasible) AS top_picks_feasible,
    top_picks_feasible / nullif(top_picks, 0) AS top_pick_feasible_share
FROM bare.advice GROUP BY episode, seat
