-- The industry's 64 best sellers, with at most 32 from one merchant, so that every merchant
-- still finds 32 products of others.
WITH spread AS (
    SELECT ad, m, industry, units
    FROM products
    QUALIFY row_number() OVER (PARTITION BY industry, m ORDER BY units DESC, ad) <= 32
), leaders AS (
    SELECT ad, m, industry, row_number() OVER (PARTITION BY industry ORDER BY units DESC, ad) AS place
    FROM spread
    QUALIFY place <= 64
), own AS (
    SELECT industry, m, count(*) AS ads FROM leaders GROUP BY industry, m
)
SELECT seller.ad AS a, leaders.ad AS b, CAST(1001 - leaders.place AS INT) AS score
FROM best_sellers AS seller
LEFT JOIN own ON own.industry = seller.industry AND own.m = seller.m
JOIN leaders ON leaders.industry = seller.industry
WHERE leaders.place <= 32 + coalesce(own.ads, 0) AND seller.ad % :slices = :slice
