-- Delivery since :since, for the console's pages: by merchant and ad, and by experiment arm.
SELECT coalesce(l.charged_to, ads.merchant, '') AS merchant, l.ad_id, l.arm,
       count(CASE WHEN l.type = 'impression' AND l.is_person THEN 1 END) AS impressions,
       count(CASE WHEN l.type = 'click' THEN 1 END) AS clicks,
       count(CASE WHEN l.type = 'click' AND l.is_person
                   AND coalesce(l.unbilled, '') NOT IN ('repeat', 'flood') THEN 1 END) AS first_clicks,
       count(CASE WHEN l.type = 'click' AND l.unbilled IS NULL THEN 1 END) AS billed,
       sum(CAST(CASE WHEN l.unbilled IS NULL THEN coalesce(l.amount, '0') ELSE '0' END
                AS DECIMAL(18, 6))) AS spend
FROM ledger AS l LEFT JOIN ads ON ads.id = l.ad_id
WHERE l.type IN ('click', 'impression') AND l.time BETWEEN :since AND :until
GROUP BY coalesce(l.charged_to, ads.merchant, ''), l.ad_id, l.arm
