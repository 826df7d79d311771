-- What each visitor did with each ad. The cap keeps one heavy visitor from making millions of pairs.
WITH touched AS (
    SELECT visitor, ad, max(time) AS latest,
           max(CASE WHEN type IN ('view', 'click') THEN 1 ELSE 0 END) AS viewed,
           max(CASE WHEN type = 'purchase' THEN 1 ELSE 0 END) AS bought,
           max(CASE WHEN type = 'view' THEN 0 ELSE 1 END) AS chose
    FROM events
    WHERE visitor IS NOT NULL AND ad IS NOT NULL
      AND (type IN ('view', 'click', 'like') OR (type = 'purchase' AND quantity > 0))
    GROUP BY visitor, ad
)
SELECT visitor, ad, viewed, bought, chose
FROM touched
QUALIFY row_number() OVER (PARTITION BY visitor ORDER BY latest DESC, ad) <= 200
