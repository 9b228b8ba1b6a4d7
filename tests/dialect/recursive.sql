-- Counting, and terms with no rows
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 100) SELECT count(*), max(n) FROM t
WITH RECURSIVE t(n) AS (SELECT 1 WHERE false UNION ALL SELECT n + 1 FROM t) SELECT n FROM t
WITH RECURSIVE t(n) AS (VALUES (1), (1) UNION ALL SELECT n + 1 FROM t WHERE false) SELECT n FROM t
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT 2) SELECT n FROM t ORDER BY n
WITH RECURSIVE t(n, s) AS (SELECT 1, NULL::text UNION ALL SELECT n + 1, coalesce(s, '') || n FROM t WHERE n < 4) SELECT n, s FROM t ORDER BY n
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + k FROM t, (VALUES (1), (1)) v(k) WHERE n < 12) SELECT n, count(*) FROM t GROUP BY n ORDER BY n
-- The reader's columns and filters do not reach the steps
WITH RECURSIVE f(i, a, b) AS (SELECT 1, 0::bigint, 1::bigint UNION ALL SELECT i + 1, b, a + b FROM f WHERE i < 20) SELECT a FROM f WHERE a > 100 ORDER BY a
WITH RECURSIVE t(a, b) AS (SELECT 0, 0 UNION SELECT 0, (b + 1) % 5 FROM t) SELECT count(a) FROM t
-- Endless, with a limit
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT n FROM t LIMIT 5 OFFSET 2
-- UNION drops the rows of any earlier step
WITH RECURSIVE e(a, b) AS (VALUES (1, 2), (2, 3), (3, 1), (3, NULL), (7, 8)), r(n) AS (VALUES (1), (1) UNION SELECT b FROM e JOIN r ON a = n) SELECT n FROM r ORDER BY n
WITH RECURSIVE t(x) AS (VALUES (0::float8), ('NaN'::float8) UNION SELECT -x FROM t) SELECT count(*) FROM t
WITH RECURSIVE t(x) AS (SELECT 1.0 UNION SELECT x * 1.0 FROM t) SELECT x::text FROM t
WITH RECURSIVE t(x) AS (VALUES (1.0::numeric), (1.00::numeric) UNION SELECT x FROM t WHERE false) SELECT count(*) FROM t
WITH RECURSIVE t(x) AS (SELECT interval '1 day' UNION SELECT interval '24 hours' FROM t) SELECT x::text FROM t
-- Paths
WITH RECURSIVE e(a, b) AS (VALUES (1, 2), (2, 3), (3, 1), (1, 3)), p(n, path) AS (SELECT 1, ARRAY[1] UNION ALL SELECT b, path || b FROM p JOIN e ON a = n WHERE b <> ALL (path)) SELECT path::text FROM p ORDER BY 1
-- Read twice, in subqueries, and nested
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 5) SELECT a.n, b.n FROM t a JOIN t b ON a.n = b.n + 2 ORDER BY 1
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n * 2 FROM t WHERE n < 9) SELECT k, (SELECT max(n) FROM t WHERE n < k) FROM (VALUES (2), (3), (8)) v(k) WHERE k IN (SELECT n FROM t) ORDER BY k
SELECT (WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 5) SELECT max(n) FROM t) AS n
WITH RECURSIVE a(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM a WHERE n < 3), b(m) AS (SELECT 0 UNION SELECT m + n FROM b, a WHERE m < 6) SELECT m FROM b ORDER BY m
WITH RECURSIVE a(n) AS (SELECT 1 UNION (WITH RECURSIVE b(m) AS (SELECT n * 10 FROM a WHERE n < 100 UNION ALL SELECT m + 1 FROM b WHERE m % 10 < 1) SELECT m FROM b)) SELECT n FROM a ORDER BY n
-- Subqueries in a step
WITH RECURSIVE v(k) AS (VALUES (2), (5), (9)), t(n) AS (SELECT 0 UNION ALL SELECT (SELECT min(k) FROM v WHERE k > n) FROM t WHERE n < (SELECT max(k) FROM v)) SELECT n FROM t ORDER BY n
WITH RECURSIVE v(k) AS (VALUES (2), (5), (9)), t(n) AS (SELECT 0 UNION ALL SELECT k FROM t, LATERAL (SELECT k FROM v WHERE k > n ORDER BY k LIMIT 1) s) SELECT n FROM t ORDER BY n
-- Volatile functions
WITH RECURSIVE r(x) AS (SELECT random()), t(n, x) AS (SELECT 1, x FROM r UNION ALL SELECT n + 1, r.x FROM t, r WHERE n < 5) SELECT count(DISTINCT x) FROM t
WITH RECURSIVE t(n, x) AS (SELECT 1, random() UNION ALL SELECT n + 1, random() FROM t WHERE n < 5) SELECT count(DISTINCT a.x) FROM t a JOIN t b ON a.x = b.x
-- Geometry
WITH RECURSIVE t(n, g) AS (SELECT 1, ST_Point(0, 0, 4326) UNION ALL SELECT n + 1, ST_Translate(g, 1, ST_SRID(g) - 4325) FROM t WHERE n < 3) SELECT ST_AsEWKT(g) FROM t ORDER BY n
WITH RECURSIVE t(n, g, srid) AS (SELECT 1, NULL::geometry, 0 UNION ALL SELECT n + 1, ST_Point(n, n, 4326), ST_SRID(g) FROM t WHERE n < 3) SELECT srid FROM t WHERE n = 3
-- Errors
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n * 1000 FROM t) SELECT max(n) FROM t
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT a.n FROM t a, t b) SELECT n FROM t
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 0.5 FROM t WHERE n < 3) SELECT n FROM t
-- refused: SELECT (WITH RECURSIVE t(n) AS (SELECT k UNION ALL SELECT n + 1 FROM t WHERE n < 5) SELECT count(*) FROM t) FROM (VALUES (1), (2)) v(k)
