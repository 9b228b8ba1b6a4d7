-- Where an operator ends
SELECT 1<-1 AS a, 1>=-1 AS b, 2*-1 AS c, 2+-+1 AS d, 1<>-1 AS e, 1!=2 AS f, 1=-1 AS g, 6/-2 AS h
SELECT 1+/* a /* nested */ comment */2 AS a, 'a'||/**/'b' AS b, 3--1
SELECT '{"a":{"b":1}}'::jsonb->'a'->>'b' AS a, '{"a":1}'::jsonb?'a' AS b, '{"a":1}'::jsonb#>>'{a}' AS c
SELECT 'POINT(0 0)'::geometry<->'POINT(3 4)'::geometry AS a, 'POINT(0 5)'::geometry|>>'POINT(0 0)'::geometry AS b, 'POINT(0 0)'::geometry&&'POINT(0 0)'::geometry AS c
SELECT 5%-2
SELECT 2^-1
-- Numbers, strings and names
SELECT (1.)::text AS a, (.5)::text AS b, (1e2)::text AS c, (1.5E-2)::text AS d, 007 AS e
SELECT 1a
SELECT 'it''s' AS a, 'a\b' AS b, E'a\tb\'c\\' AS c, E'\x41\101\u00e9\U0001F600\q' AS d, E'\xc3\xa9' AS e, E'\uD83D\uDE00' AS f
SELECT $$a'b$$ AS a, $x$ $$ $x$ AS b, U&'\0061\+000062\\' AS c, 1 AS U&"\0061b", 2 AS "a""b", 3 AS a$1, 4 AS é
SELECT E'\0'
SELECT E'\xff'
SELECT 1 AS ""
-- Precedence
SELECT -2^2 AS a, 2^3^2 AS b, 2*3^2 AS c, 1+2*3 AS d, 7-2-1 AS e, - -1 AS f, -'2'::int AS g
SELECT 1 + 2 || 'a' AS a, 'a' || 1 + 2 AS b, 1 << 2 + 1 AS c, 1 | 2 & 2 AS d, 'ab' LIKE 'a' || '%' AS e
SELECT @ -2 + 5 AS a, |/ 9 + 16 AS b, ~ 1 + 1 AS c, 2 OPERATOR(pg_catalog.*) 3 + 1 AS d
SELECT -1::text
SELECT 'a' ~ 'a' || 'b' AS a
SELECT NOT 1 = 2 AS a, NOT NULL IS NULL AS b, true OR true AND false AS c, 1 = 1 IS TRUE AS d, 1 IS NULL = false AS e, true = NOT false AS f
SELECT 1 IS DISTINCT FROM 2 AND false AS a, true IS DISTINCT FROM 1 = 1 AS b, 1 IS NOT DISTINCT FROM 1 OR NULL AS c
SELECT 1 BETWEEN 0 AND 2 = true AS a, true = 1 IN (1) AS b, 1 BETWEEN 0 AND 1 + 1 AND false AS c, 1 IN (1)::int AS d
SELECT (timestamp '2024-01-01 12:00' AT TIME ZONE 'Asia/Tokyo' + interval '1 hour')::text AS a, 'a' COLLATE "C" < 'B' AS b
SELECT 1 < 2 = true
SELECT 'a' LIKE 'a' LIKE 'a'
-- Predicates
SELECT x ISNULL AS a, x NOTNULL AS b, x = 1 IS NOT UNKNOWN AS c, x = 1 IS NOT FALSE AS d FROM (VALUES (1), (NULL)) t(x)
SELECT x BETWEEN SYMMETRIC 3 AND 1 AS a, x NOT BETWEEN SYMMETRIC 3 AND 1 AS b, x BETWEEN ASYMMETRIC 3 AND 1 AS c, x BETWEEN SYMMETRIC NULL AND 1 AS d FROM (VALUES (0), (2), (NULL)) t(x)
SELECT 'ab' LIKE ANY (ARRAY['x%', 'a%']) AS a, 'ab' ILIKE ALL (ARRAY['A%', '%B']) AS b, 'ab' NOT LIKE ALL (ARRAY['x%']) AS c, 'ab' NOT ILIKE SOME (ARRAY['A%']) AS d, 'ab' ~ ANY (ARRAY['^a']) AS e
SELECT 'a%' LIKE 'a#%' ESCAPE '#' AS a, 'ab' SIMILAR TO 'a(b|c)' AS b, 'ab' NOT SIMILAR TO 'a_' AS c
SELECT (date '2024-01-01', date '2024-02-01') OVERLAPS (date '2024-01-15', date '2024-03-01')
SELECT 1 IN ((SELECT 1 UNION SELECT 2)) AS a, 1 IN ((SELECT 2), 1) AS b, 2 IN ((SELECT 1) UNION (SELECT 2)) AS c, 1 = ANY ((SELECT 1)) AS d, 2 IN ((SELECT 1) + 1) AS e
SELECT (1, 2) < ROW(1, 3) AS a, (1, 2) IN ((1, 2), (3, 4)) AS b, NOT EXISTS (SELECT) AS c
-- Fields, subscripts and constructors
SELECT a[1] AS b, a[1 + 1] AS c, (a[1:2])::text AS d, (a[:2])::text AS e, (t.a[2:])::text AS f, (a[:])::text AS g FROM (SELECT ARRAY[1, 2, 3] AS a) t
SELECT (string_to_array('a,b', ','))[2] AS a, (ARRAY(SELECT 1))[1] AS b, ARRAY[[1], [2]]::text AS c
SELECT ST_AsText((ST_Dump('MULTIPOINT(1 2)'::geometry)).geom) AS a, (ST_Dump('MULTIPOINT(1 2)'::geometry)).path[1] AS b
SELECT path[1] AS n FROM (SELECT (ST_Dump('MULTIPOINT(1 2, 3 4)'::geometry)).*) t
-- Types and typed strings
SELECT '{1}'::int[]::text AS a, CAST('{1}' AS int ARRAY)::text AS b, 1::double precision AS c, 'ab'::character varying(1) AS d, 1::pg_catalog.int8 AS e
SELECT ST_SRID('SRID=4326;POINT(1 2)'::geometry(Point, 4326)) AS a, ST_X('POINT(1 2)'::public.geometry) AS b, ST_Y(geometry 'POINT(1 2)') AS c
SELECT double precision '1.5' AS a, (numeric(3, 1) '1.25')::text AS b, (timestamp with time zone '2024-01-01 00:00+02')::text AS c, (jsonb '[1]')::text AS d, pg_catalog.int4 '1' AS e
SELECT (interval '1' hour)::text AS a, (interval '1 day' * 2)::text AS b
-- refused: SELECT interval '1 2' day to hour
SELECT lag(x) OVER w::text AS a, sum(x) OVER (ORDER BY x)::int AS b FROM (VALUES (1), (2)) t(x) WINDOW w AS (ORDER BY x)
SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY x)::text AS a, count(*) FILTER (WHERE x > 1)::int AS b, count(t.*) AS c, count(ALL x) AS d FROM (VALUES (1), (2)) t(x)
-- Functions with a grammar of their own
SELECT substring('abcdef' FROM 2 FOR 3) AS a, substring('abcdef' FOR 2) AS b, substring('abcdef' FOR 2 FROM 3) AS c, substring('abcdef', 2, 1) AS d, substring('abcdef' SIMILAR 'a#"b_#"%' ESCAPE '#') AS e
SELECT trim(BOTH FROM ' a ') AS a, trim('xax', 'x') AS b, trim(LEADING 'x' FROM 'xax') AS c, trim(TRAILING FROM 'xax', 'x') AS d, trim(FROM ' a ') AS e
SELECT overlay('abcd' PLACING 'x' FROM 2 FOR 2) AS a, overlay('abcd', 'x', 2) AS b, position('b' || 'c' IN 'abc') AS c, extract('year' FROM date '2024-01-01')::int AS d, ceil(1.5)::int AS e, floor(1.5)::int AS f
SELECT make_interval(days=>1, hours:=-2)::text AS a, left('ab', 1) AS b, pg_catalog.right('ab', 1) AS c
-- refused: SELECT concat(VARIADIC ARRAY['a', 'b'])
-- Clauses
WITH a AS MATERIALIZED (SELECT 1 AS x), b AS NOT MATERIALIZED (TABLE a) TABLE a UNION ALL TABLE b
-- refused: WITH t AS (SELECT 1 AS x) SELECT x FROM ONLY t
SELECT x FROM (VALUES (1), (2), (3)) t(x) ORDER BY x USING > FETCH FIRST ROW ONLY
SELECT x FROM (VALUES (1), (2), (3)) t(x) ORDER BY x FETCH NEXT (1 + 1) ROWS ONLY OFFSET 1 ROW
SELECT x FROM (VALUES (1), (1), (3)) t(x) ORDER BY x OFFSET 0 ROWS FETCH FIRST 1 ROWS WITH TIES
SELECT x FROM (VALUES (1), (2)) t(x) ORDER BY x LIMIT ALL OFFSET 1
SELECT * FROM generate_series(5, 6) WITH ORDINALITY AS t(a, n), LATERAL generate_series(1, n) g
SELECT * FROM unnest(ARRAY[1, 2], ARRAY['a']) AS t(a, b)
SELECT count(*) FROM (VALUES (1), (2)) t(x) GROUP BY ()
SELECT x, y, count(*) FROM (VALUES (1, 1), (1, 2)) t(x, y) GROUP BY GROUPING SETS ((x, y), x, ())
SELECT x, y, count(*) FROM (VALUES (1, 1), (1, 2)) t(x, y) GROUP BY ROLLUP (x), CUBE (y)
SELECT * FROM ((SELECT 1 AS x) UNION (SELECT 2)) a JOIN ((SELECT 1 AS x) b CROSS JOIN ((SELECT 3 AS y)) c) USING (x)
SELECT ((SELECT 1) UNION (SELECT 1)) AS a, ((SELECT 1) + 1) AS b, ((VALUES (2), (1)) ORDER BY 1 LIMIT 1) AS c, 1 IS DISTINCT FROM (SELECT 2) AS d
SELECT count(*) FROM (SELECT FROM (VALUES (1), (2)) t(x)) a, (SELECT WHERE true) b
SELECT count(*) OVER (ORDER BY d RANGE '1 day' PRECEDING) AS a, count(*) OVER (ORDER BY d RANGE BETWEEN '2 days'::interval PRECEDING AND CURRENT ROW) AS b FROM (VALUES (timestamp '2024-01-01'), ('2024-01-03')) t(d)
-- Keywords as names
SELECT 1 AS at, 2 AS from, 3 AS table, 4 at, 5 top, 6 value, 7 end, 8 qualify, 9 exclude, 10 sort, 11 operator
SELECT top, name, time, class, value, position, sample, key, index, size, start, names.primary FROM (VALUES (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)) names(top, name, time, class, value, position, sample, key, index, size, start, "primary")
SELECT interval, trim, extract, exists, row, struct, map, cluster, view, values, qualify, minus, date, ceil FROM (VALUES (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14)) t(interval, trim, extract, exists, row, struct, map, cluster, view, values, qualify, minus, date, ceil)
SELECT sample.x, start.x AS y, global.x AS z FROM (SELECT 1 AS x) sample JOIN (SELECT 1 AS x) start ON true, (SELECT 2 AS x) global, (SELECT 3) qualify
WITH top AS (SELECT 1 AS cube) SELECT cube FROM top semi JOIN (SELECT 1) format ON true GROUP BY cube
SELECT desc FROM (SELECT 1 AS desc) t
-- refused: SELECT (((((((((((((((((x BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) BETWEEN false AND true) AS a FROM (VALUES (true)) t(x)
-- refused: SELECT X'1F'
SELECT 1 AS a MINUS SELECT 2
SELECT minus.a minus FROM (SELECT 1 AS a) minus
-- refused: SELECT * FROM (SELECT 1 AS "A") l NATURAL JOIN (SELECT 2 AS a) r
SELECT * FROM (SELECT 1 AS "A", 2 AS a) l NATURAL JOIN (SELECT 2 AS a) r
