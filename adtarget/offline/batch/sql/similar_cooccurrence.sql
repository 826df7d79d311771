-- A source of similarity gives each best seller `a` other ads `b`, scored up to 1,000.
SELECT a, b, CAST(1000 * CAST(score AS BIGINT) // max(score) OVER (PARTITION BY a) AS INT) AS score
FROM related JOIN best_sellers ON best_sellers.ad = related.a
WHERE a % :slices = :slice
