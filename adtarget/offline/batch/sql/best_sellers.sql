SELECT ad, m, industry, units
FROM products
QUALIFY row_number() OVER (PARTITION BY m ORDER BY units DESC, ad) <= :most
