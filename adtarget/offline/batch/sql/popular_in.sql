-- The most clicked ads for each industry, merchant, page, place, gender and age group.
WITH clicks AS (
    SELECT events.*, ads.industry, ads.merchant
    FROM events JOIN ads ON ads.n = events.ad
    WHERE events.type = 'click'
), counted AS (
    SELECT 'adHy:' || industry AS a, ad AS b, count(*) AS score FROM clicks GROUP BY industry, ad
    UNION ALL SELECT 'comp:' || merchant, ad, count(*) FROM clicks GROUP BY merchant, ad
    UNION ALL SELECT 'link:' || link, ad, count(*) FROM clicks GROUP BY link, ad HAVING count(*) > 1
    UNION ALL SELECT 'ipArea:' || area, ad, count(*) FROM clicks GROUP BY area, ad
    UNION ALL SELECT 'ipCountry:' || country, ad, count(*) FROM clicks GROUP BY country, ad
    UNION ALL SELECT 'gender:' || gender, ad, count(*) FROM clicks GROUP BY gender, ad
    UNION ALL SELECT 'ageGroup:' || age_group, ad, count(*) FROM clicks GROUP BY age_group, ad
)
SELECT a, b, score
FROM counted
WHERE a IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY a ORDER BY score DESC, b) <= 60
