-- Blends the sources, and keeps 32 products of other merchants for each best seller.
-- `strongest` is the largest part of the score, with its source's number as the last digit.
WITH parts AS (
    SELECT a, b, score * :cooccurrence AS part, 0 AS source FROM similar_cooccurrence
    UNION ALL SELECT a, b, score * :text, 1 FROM similar_text
    UNION ALL SELECT a, b, score * :industry, 2 FROM similar_industry
), blended AS (
    SELECT a, b, CAST(sum(part) AS INT) AS similarity, max(part * 10 + source) AS strongest
    FROM parts
    WHERE part > 0
    GROUP BY a, b
)
SELECT seller.m, a, b, other.units, similarity, strongest % 10 AS source
FROM blended
JOIN best_sellers AS seller ON seller.ad = a
JOIN products AS other ON other.ad = b
WHERE other.m <> seller.m
QUALIFY row_number() OVER (PARTITION BY a ORDER BY similarity DESC, b) <= 32
