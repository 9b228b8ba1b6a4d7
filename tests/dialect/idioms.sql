-- What PostGIS users write every day
SELECT ST_X(ST_Point(7.9,1))::int
SELECT round(2.5::float8), round(0.5::float8) AS b
SELECT round(2.675::numeric, 2), round(1.005, 2) AS b
SELECT (ST_Area(ST_MakeEnvelope(0,0,0.000001,0.000003)))::numeric
SELECT round(ST_Area(ST_MakeEnvelope(0,0,0.000001,0.000003))::numeric, 14)
SELECT 'a' || round(12.50::numeric,1) || 'b'
SELECT 'a' || round(12.0::float8) || 'b'
SELECT 'km ' || round(ST_Distance(ST_Point(0,0),ST_Point(3,4)))
SELECT to_date('31/01/2024','DD/MM/YYYY')::text
SELECT to_timestamp('2024-01-31 10:15','YYYY-MM-DD HH24:MI')::text
SELECT substring('abcdef', 0, 3), substr('abcdef', -1, 4) AS b
SELECT regexp_replace('a  b   c', '\s+', ' ', 'g'), regexp_replace('ab','(a)(b)','\2\1') AS b
SELECT (regexp_match('4km W of X','(\d+)km'))[1]
SELECT 'abc' ~ '\mabc\M'
SELECT ' 12 '::int, ' 1.5'::float8 AS b
SELECT 'yes'::boolean, 't'::boolean AS b
SELECT greatest(1,NULL,3), least(1,NULL) AS b
SELECT log(100), ln(10) AS b, power(2,10) AS c, sqrt(2) AS d, trunc(1.99) AS e, mod(7,3) AS f
SELECT power(2,-1), power(10,2)/3 AS b
SELECT ST_AsText(ST_Collect(NULL::geometry, ST_Point(1,2)))
SELECT ST_AsText(ST_Transform(ST_Point(-100,40,4326),'+proj=aeqd +lat_0=41 +lon_0=-101'),1)
SELECT '{"a":{"b":1}}'::jsonb->'a'->>'b'
SELECT public.st_x(ST_Point(1,2))
SELECT md5(ST_AsBinary(ST_Point(1,2)))
SELECT count(DISTINCT r) FROM (SELECT random() AS r UNION ALL SELECT random()) t
SELECT ST_SRID((ARRAY[ST_Point(1, 2, 4326)] || ARRAY[ST_Point(3, 4, 4326)])[2])
SELECT ST_AsText(ST_Union(ST_PointZ(1, 2, 3), ST_PointZ(1, 2, 3)))
SELECT ST_AsText(ST_Difference('MULTIPOINT Z ((0 0 1), (-2 3 1))'::geometry, 'POINT Z (0 0 1)'::geometry))
SELECT 0.1 + 0.2 = 0.3
-- A list of IN that differs between rows
SELECT x, x + 1 IN (CASE WHEN f THEN 5 ELSE 2 END, 9) AS a, x NOT IN (CASE WHEN f THEN 5 ELSE x + 0 END, 9, 10, 11, 12) AS b FROM (VALUES (1, false), (5, true), (2, true)) t(x, f)
SELECT x, upper(x) IN (CASE WHEN f THEN 'B' ELSE x END, 'C') FROM (VALUES ('A', false), ('b', true)) t(x, f)
SELECT x, array_remove(x, 7) IN (CASE WHEN f THEN '{5}' ELSE x END, '{9}') FROM (VALUES ('{1}'::int[], false), ('{5}', true), ('{2}', true)) t(x, f)
SELECT x, x * r IN (CASE WHEN f THEN interval '1 hour' ELSE x END, interval '1 year') FROM (VALUES (interval '1 day', 1::float8, false), (interval '2 days', 1, true)) t(x, r, f)
-- Joins on IS NOT DISTINCT FROM beside other joins and equalities
WITH t(k, n) AS (VALUES (1, 1), (NULL, 2), (2, NULL), (NULL, NULL)) SELECT count(*) FROM t a JOIN t b ON a.k IS NOT DISTINCT FROM b.k JOIN t c ON a.n = c.n
WITH t(k, n) AS (VALUES (1, 1), (NULL, 2), (2, NULL), (NULL, NULL)) SELECT count(*) FROM t a JOIN t b ON a.k = b.k JOIN t c ON a.k IS NOT DISTINCT FROM c.k
WITH t(k, n) AS (VALUES (1, 1), (NULL, 2), (2, NULL), (NULL, NULL)) SELECT count(*) FROM t a JOIN t b ON a.k IS NOT DISTINCT FROM b.k JOIN t c ON a.n <= c.n
WITH t(k, n) AS (VALUES (1, 1), (NULL, 2), (2, NULL), (NULL, NULL)) SELECT count(*) FROM t a JOIN t b ON a.k IS NOT DISTINCT FROM b.k WHERE a.n = b.n
WITH t(k, n) AS (VALUES (1, 1), (NULL, 2), (2, NULL), (NULL, NULL)) SELECT count(*) FROM t a LEFT JOIN t b ON a.k IS NOT DISTINCT FROM b.k WHERE a.n = b.n
WITH t(k, n) AS (VALUES (1, 1), (NULL, 2), (2, NULL), (NULL, NULL)) SELECT count(*) FROM t a JOIN (t b JOIN t c ON b.n = c.n) ON a.k IS NOT DISTINCT FROM b.k
