-- The :top ads that are in the most baskets, within the baskets of :least to :most ads.
WITH lines AS (
    SELECT DISTINCT order_id, ad_id
    FROM events
    WHERE type = 'purchase' AND order_id IS NOT NULL AND quantity > 0
), top_ads AS (
    SELECT ad_id FROM lines GROUP BY ad_id ORDER BY count(*) DESC, ad_id LIMIT :top
), sized AS (
    SELECT order_id FROM lines GROUP BY order_id HAVING count(*) BETWEEN :least AND :most
)
SELECT lines.order_id, lines.ad_id
FROM lines
JOIN top_ads ON top_ads.ad_id = lines.ad_id
JOIN sized ON sized.order_id = lines.order_id
