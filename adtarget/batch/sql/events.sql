-- What people did up to :until, with each known ad's number. Impressions are no one's doing.
SELECT l.time, l.type, l.visitor, l.ad_id, ads.n AS ad, l.order_id, l.rating, l.query,
       coalesce(l.quantity, 1) AS quantity
FROM ledger AS l LEFT JOIN ads ON ads.id = l.ad_id
WHERE l.is_person AND l.type <> 'impression' AND l.time <= :until
