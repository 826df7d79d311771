-- Each user's latest 200 liked ads. A rating of :good or more is a like.
WITH liked AS (
    SELECT visitor, ad, time FROM events WHERE type = 'like' AND ad IS NOT NULL
    UNION ALL SELECT visitor, ad, time FROM ratings WHERE rating >= :good
), latest AS (
    SELECT visitor AS a, ad AS b, max(time) AS score
    FROM liked WHERE visitor LIKE 'user:%' GROUP BY visitor, ad
)
SELECT a, b, score
FROM latest
QUALIFY row_number() OVER (PARTITION BY a ORDER BY score DESC, b) <= 200
