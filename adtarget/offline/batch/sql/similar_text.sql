-- The share of a best seller's three rarest words that another ad has too.
WITH rarest AS (
    SELECT best_sellers.ad AS a, words.word, words.rarity
    FROM best_sellers
    JOIN ad_words ON ad_words.ad = best_sellers.ad
    JOIN (SELECT DISTINCT word, ads, rarity FROM word_leaders) AS words ON words.word = ad_words.word
    WHERE best_sellers.ad % :slices = :slice
    QUALIFY row_number() OVER (PARTITION BY best_sellers.ad ORDER BY words.ads, words.word) <= 3
), weighed AS (
    SELECT a, word, 1000 * rarity // sum(rarity) OVER (PARTITION BY a) AS share FROM rarest
)
SELECT a, word_leaders.ad AS b, CAST(sum(share) AS INT) AS score
FROM weighed JOIN word_leaders ON word_leaders.word = weighed.word
GROUP BY a, word_leaders.ad
