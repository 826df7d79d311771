-- Each visitor gives a pair 1 for viewing or clicking both, and 2 more for purchasing both.
WITH pairs AS (
    SELECT x.ad AS a, y.ad AS b,
           CAST(sum(x.viewed * y.viewed + 2 * x.bought * y.bought) AS INT) AS score
    FROM touches AS x JOIN touches AS y ON x.visitor = y.visitor
    WHERE x.ad <> y.ad AND x.viewed * y.viewed + x.bought * y.bought > 0
      AND x.ad % :slices = :slice
    GROUP BY x.ad, y.ad
)
SELECT a, b, score
FROM pairs
QUALIFY row_number() OVER (PARTITION BY a ORDER BY score DESC, b) <= 100
