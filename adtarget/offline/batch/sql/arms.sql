-- Delivery since :since, by experiment arm.
SELECT arm,
       CAST(sum(CASE WHEN type = 'impression' AND is_person THEN occurrences ELSE 0 END)
            AS BIGINT) AS impressions,
       CAST(sum(CASE WHEN type = 'click' THEN occurrences ELSE 0 END) AS BIGINT) AS clicks,
       count(CASE WHEN type = 'click' AND is_person AND NOT is_invalid THEN 1 END) AS first_clicks,
       count(CASE WHEN type = 'click' AND unbilled IS NULL THEN 1 END) AS billed,
       sum(CAST(CASE WHEN unbilled IS NULL THEN coalesce(amount, '0') ELSE '0' END
                AS DECIMAL(24, 9))) AS spend
FROM ledger
WHERE type IN ('click', 'impression', 'conversion') AND arm <> '' AND time >= :since
GROUP BY arm
