-- Each click, with the same visitor's one before it and four after it.
SELECT ad, time,
       lag(ad) OVER visit AS before,
       lead(ad, 1) OVER visit AS after1, lead(ad, 2) OVER visit AS after2,
       lead(ad, 3) OVER visit AS after3, lead(ad, 4) OVER visit AS after4
FROM events
WHERE type = 'click' AND ad IS NOT NULL AND visitor IS NOT NULL
WINDOW visit AS (PARTITION BY visitor ORDER BY time, ad)
