-- Delivery since :since, for the console's pages: by merchant and ad, and by experiment arm.
SELECT coalesce(l.merchant, f.merchant, ads.merchant, '') AS merchant, l.ad_id, l.arm,
       CAST(sum(CASE WHEN l.type = 'impression' AND l.is_person THEN l.occurrences ELSE 0 END)
            AS BIGINT) AS impressions,
       CAST(sum(CASE WHEN l.type = 'click' THEN l.occurrences ELSE 0 END) AS BIGINT) AS clicks,
       count(CASE WHEN l.type = 'click' AND l.is_person AND NOT l.is_invalid THEN 1 END) AS first_clicks,
       count(CASE WHEN l.type = 'click' AND l.unbilled IS NULL THEN 1 END) AS billed,
       sum(CAST(CASE WHEN l.unbilled IS NULL THEN coalesce(l.amount, '0') ELSE '0' END
                AS DECIMAL(24, 9))) AS spend
FROM ledger AS l
LEFT JOIN former_owners AS f
       ON f.ad_id = l.ad_id AND l.arrived > f.owned_since AND l.arrived <= f.owned_until
LEFT JOIN ads ON ads.id = l.ad_id
WHERE l.type IN ('click', 'impression', 'conversion') AND l.time BETWEEN :since AND :until
GROUP BY coalesce(l.merchant, f.merchant, ads.merchant, ''), l.ad_id, l.arm
