-- The queries through which a merchant's best sellers were clicked, by their searches.
WITH reached AS (
    SELECT best_sellers.m, events.query, count(*) AS clicks
    FROM events JOIN best_sellers ON best_sellers.ad = events.ad
    WHERE events.type = 'click' AND events.query IS NOT NULL AND events.time > :clicks_since
    GROUP BY best_sellers.m, events.query
), searched AS (
    SELECT query, count(*) AS searches
    FROM events
    WHERE type = 'search' AND time > :searches_since
    GROUP BY query
), ranked AS (
    SELECT m, reached.query, clicks, coalesce(searches, 0) AS searches
    FROM reached LEFT JOIN searched ON searched.query = reached.query
)
SELECT m, query, clicks, searches
FROM ranked
QUALIFY row_number() OVER (PARTITION BY m ORDER BY searches DESC, query) <= 500
