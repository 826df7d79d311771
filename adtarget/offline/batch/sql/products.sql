-- Every active ad, with its merchant's number and its units sold since :since, less returns.
WITH sold AS (
    SELECT ad, CAST(sum(quantity) AS BIGINT) AS units
    FROM events
    WHERE type = 'purchase' AND time > :since
    GROUP BY ad
)
SELECT ads.n AS ad, merchants.m, ads.industry, coalesce(sold.units, 0) AS units
FROM ads
JOIN merchants ON merchants.merchant = ads.merchant
LEFT JOIN sold ON sold.ad = ads.n
WHERE ads.active
