-- For each word that ads share, its rarity and the best-selling ads that have it.
WITH uses AS (
    SELECT word, products.ad, products.m, products.units,
           count(*) OVER (PARTITION BY word) AS ads
    FROM ad_words JOIN products ON products.ad = ad_words.ad
    QUALIFY row_number() OVER (PARTITION BY word, m ORDER BY units DESC, products.ad) <= 8
)
SELECT word, ad, ads, CAST(round(1000 / ln(ads + 1)) AS INT) AS rarity
FROM uses
WHERE ads > 1
QUALIFY row_number() OVER (PARTITION BY word ORDER BY units DESC, ad) <= 16
