-- How many visitors liked, clicked or purchased both ads.
WITH pairs AS (
    SELECT x.ad AS a, y.ad AS b, count(*) AS score
    FROM touches AS x JOIN touches AS y ON x.visitor = y.visitor
    WHERE x.ad <> y.ad AND x.chose = 1 AND y.chose = 1 AND x.ad % :slices = :slice
    GROUP BY x.ad, y.ad
)
SELECT a, b, score
FROM pairs
QUALIFY row_number() OVER (PARTITION BY a ORDER BY score DESC, b) <= 100
