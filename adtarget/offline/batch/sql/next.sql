-- What followed each ad, weighted by 1/distance, counted in twelfths so that sums are exact.
WITH followed AS (
    SELECT ad AS a, after1 AS b, 12 AS weight FROM steps
    UNION ALL SELECT ad, after2, 6 FROM steps
    UNION ALL SELECT ad, after3, 4 FROM steps
    UNION ALL SELECT ad, after4, 3 FROM steps
), summed AS (
    SELECT a, b, CAST(sum(weight) AS DOUBLE) / 12 AS score FROM followed WHERE a <> b GROUP BY a, b
)
SELECT a, b, score
FROM summed
QUALIFY row_number() OVER (PARTITION BY a ORDER BY score DESC, b) <= 100
