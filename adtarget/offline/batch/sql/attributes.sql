-- Each visitor's latest value of each attribute, up to :until.
WITH given AS (
    SELECT visitor, time, 'country' AS name, country AS value FROM ledger
    UNION ALL SELECT visitor, time, 'area', area FROM ledger
    UNION ALL SELECT visitor, time, 'gender', gender FROM ledger
    UNION ALL SELECT visitor, time, 'age_group', age_group FROM ledger
    UNION ALL SELECT visitor, time, 'age', CAST(age AS VARCHAR) FROM ledger
), latest AS (
    SELECT visitor, name, value
    FROM given
    WHERE value IS NOT NULL AND visitor IS NOT NULL AND time <= :until
    QUALIFY row_number() OVER (PARTITION BY visitor, name ORDER BY time DESC, value DESC) = 1
)
SELECT visitor,
       max(CASE WHEN name = 'country' THEN value END) AS country,
       max(CASE WHEN name = 'area' THEN value END) AS area,
       max(CASE WHEN name = 'gender' THEN value END) AS gender,
       max(CASE WHEN name = 'age_group' THEN value END) AS age_group,
       max(CASE WHEN name = 'age' THEN value END) AS age
FROM latest
GROUP BY visitor
