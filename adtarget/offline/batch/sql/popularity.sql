-- Clicks on each ad: in all, and with a weight that halves every :half_life back from :until.
SELECT ad, count(*) AS clicks,
       CAST(sum(CAST(1 + floor(1000000 * pow(0.5, (:until - time) / :half_life)) AS BIGINT)) AS BIGINT)
           AS recent
FROM events
WHERE type = 'click' AND ad IS NOT NULL
GROUP BY ad
