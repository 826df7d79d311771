-- Sequences for the ranker, by the ads' numbers: what came straight after an ad (`7`) and after
-- two in a row (`3>7`), what came soon after it lately (`7~`), and what led to it (`<7`).
WITH moves AS (
    SELECT CAST(ad AS VARCHAR) AS a, after1 AS b, 1 AS weight FROM steps WHERE after1 <> ad
    UNION ALL
    SELECT CAST(before AS VARCHAR) || '>' || CAST(ad AS VARCHAR), after1, 1
    FROM steps WHERE after1 <> ad
    UNION ALL SELECT CAST(ad AS VARCHAR) || '~', after1, 2 FROM steps WHERE time >= :lately
    UNION ALL SELECT CAST(ad AS VARCHAR) || '~', after2, 1 FROM steps WHERE time >= :lately
    UNION ALL SELECT '<' || CAST(ad AS VARCHAR), before, 1 FROM steps WHERE before <> ad
), counted AS (
    SELECT a, b, CAST(sum(weight) AS BIGINT) AS score
    FROM moves WHERE a IS NOT NULL AND b IS NOT NULL GROUP BY a, b
), known AS (
    SELECT a, b, score FROM counted QUALIFY sum(score) OVER (PARTITION BY a) > 2
)
SELECT a, b, score
FROM known
QUALIFY row_number() OVER (PARTITION BY a ORDER BY score DESC, b) <= 40
