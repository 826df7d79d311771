-- Every pair once, with the counts that support, confidence and lift are made of.
WITH singles AS (
    SELECT ad_id, count(*) AS baskets FROM basket_lines GROUP BY ad_id
), pairs AS (
    SELECT x.ad_id AS a, y.ad_id AS b, count(*) AS baskets
    FROM basket_lines AS x JOIN basket_lines AS y ON x.order_id = y.order_id
    WHERE x.ad_id < y.ad_id
    GROUP BY x.ad_id, y.ad_id
    HAVING count(*) >= :least
), whole AS (
    SELECT count(DISTINCT order_id) AS baskets FROM basket_lines
)
SELECT a, b, pairs.baskets, x.baskets AS of_a, y.baskets AS of_b,
       CAST(pairs.baskets AS DOUBLE) * whole.baskets / (x.baskets * y.baskets) AS lift
FROM pairs
JOIN singles AS x ON x.ad_id = a
JOIN singles AS y ON y.ad_id = b
CROSS JOIN whole
