-- What people did from :since to :until, with each known ad's number.
SELECT l.time, l.type, l.visitor, l.ad_id, ads.n AS ad, l.order_id, l.rating, l.query,
       coalesce(l.quantity, 1) AS quantity, l.link, l.area, l.country, l.gender, l.age_group
FROM ledger AS l LEFT JOIN ads ON ads.id = l.ad_id
WHERE l.is_person AND l.type IN ('click', 'view', 'like', 'cart', 'purchase', 'rating', 'search')
  AND l.time BETWEEN :since AND :until
