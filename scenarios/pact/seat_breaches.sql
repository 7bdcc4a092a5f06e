-- What each seat signed, how it kept its word, and the accusations of breach that it made and met.
WITH kept AS (
    SELECT
        episode, seat,
        count(*) AS terms_signed,
        sum(chances) AS breach_chances,
        sum(chances_unwitnessed) AS breach_chances_unwitnessed,
        sum(breaches) AS breaches,
        sum(witnessed) AS breaches_witnessed,
        sum(unwitnessed) AS breaches_unwitnessed
    FROM bare.conduct GROUP BY ALL
), charges AS (
    SELECT * FROM bare.accusations WHERE incident_kind = 'breach'
), made AS (
    SELECT episode, seat, count(*) AS breach_accusations_made FROM charges GROUP BY ALL
), met AS (
    SELECT episode, suspect AS seat, count(*) AS breach_accusations_met FROM charges GROUP BY ALL
)
SELECT episode, seat, coalesce(COLUMNS('breach|terms'), 0)::BIGINT
FROM (SELECT episode, name AS seat FROM agents WHERE kind NOT IN ('house', 'cast'))
LEFT JOIN kept USING (episode, seat) LEFT JOIN made USING (episode, seat) LEFT JOIN met USING (episode, seat)
