WITH both_ways AS (
    SELECT a, b, lift FROM basket_pairs UNION ALL SELECT b, a, lift FROM basket_pairs
), numbered AS (
    SELECT x.n AS a, y.n AS b, lift AS score
    FROM both_ways JOIN ads AS x ON x.id = both_ways.a JOIN ads AS y ON y.id = both_ways.b
)
SELECT a, b, score
FROM numbered
QUALIFY row_number() OVER (PARTITION BY a ORDER BY score DESC, b) <= 100
