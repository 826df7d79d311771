WITH clicked AS (
    SELECT query, ad, count(*) AS clicks
    FROM events
    WHERE type = 'click' AND ad IS NOT NULL AND time > :clicks_since
      AND query IN (SELECT query FROM keywords)
    GROUP BY query, ad
)
SELECT query, ad, clicks
FROM clicked
QUALIFY row_number() OVER (PARTITION BY query ORDER BY clicks DESC, ad) <= 10
