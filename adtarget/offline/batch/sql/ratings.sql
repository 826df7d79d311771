-- Each visitor's latest rating of each ad, for their latest 500 ads.
WITH latest AS (
    SELECT visitor, ad, time, rating
    FROM events
    WHERE type = 'rating' AND ad IS NOT NULL AND visitor IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY visitor, ad ORDER BY time DESC, rating DESC) = 1
)
SELECT visitor, ad, time, rating
FROM latest
QUALIFY row_number() OVER (PARTITION BY visitor ORDER BY time DESC, ad) <= 500
