-- Sums and means
SELECT g, sum(x::int2)::text, avg(x::int2)::text, sum(DISTINCT x::int2)::text, min(x::int2)::text, max(x::int2)::text FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT g, sum(x::int4)::text, avg(x::int4)::text, sum(DISTINCT x::int4)::text, min(x::int4)::text, max(x::int4)::text FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT g, sum(x::int8)::text, avg(x::int8)::text, sum(DISTINCT x::int8)::text, min(x::int8)::text, max(x::int8)::text FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT g, sum(x::numeric(10,2))::text, avg(x::numeric(10,2))::text, sum(DISTINCT x::numeric(10,2))::text, min(x::numeric(10,2))::text, max(x::numeric(10,2))::text FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT g, sum(x::numeric(30,2))::text, avg(x::numeric(30,2))::text, sum(DISTINCT x::numeric(30,2))::text, min(x::numeric(30,2))::text, max(x::numeric(30,2))::text FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT g, sum(x::numeric(50,2))::text, avg(x::numeric(50,2))::text, sum(DISTINCT x::numeric(50,2))::text, min(x::numeric(50,2))::text, max(x::numeric(50,2))::text FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT g, sum(x::numeric(70,2))::text, avg(x::numeric(70,2))::text, sum(DISTINCT x::numeric(70,2))::text, min(x::numeric(70,2))::text, max(x::numeric(70,2))::text FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT g, sum(x::numeric)::text, avg(x::numeric)::text, sum(DISTINCT x::numeric)::text, min(x::numeric)::text, max(x::numeric)::text FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT g, sum(x::float4)::text, avg(x::float4)::text, sum(DISTINCT x::float4)::text, min(x::float4)::text, max(x::float4)::text FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT g, sum(x::float8)::text, avg(x::float8)::text, sum(DISTINCT x::float8)::text, min(x::float8)::text, max(x::float8)::text FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT sum(x), avg(x), sum(x::int8), sum(x::float4), avg(DISTINCT x), count(*), count(x), count(DISTINCT x) FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x)
SELECT sum(x), avg(x), sum(x::int8), min(x), array_agg(x), bool_and(x > 0), stddev(x), json_agg(x), regr_count(x, x) FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) WHERE g > 9
SELECT sum(x::int8), count(DISTINCT x) FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x)
SELECT sum(x)::text, avg(x)::text FROM (VALUES (9223372036854775807), (9223372036854775807)) t(x)
SELECT sum(x)::text FROM (VALUES (9e37::numeric(38,0)), (9e37::numeric(38,0))) t(x)
SELECT g, sum(x)::text, avg(x)::text, sum(DISTINCT x)::text, avg(DISTINCT x)::text, min(x)::text, max(x)::text FROM (VALUES (1, 1.5::numeric), (1, 2.25), (1, 10), (1, 9), (1, 9), (2, NULL), (3, -0.125)) t(g, x) GROUP BY g ORDER BY g
SELECT g, sum(x)::text, avg(x)::text, sum(DISTINCT x)::text, avg(DISTINCT x)::text, min(x)::text, max(x)::text FROM (VALUES (1, interval '1 month'), (1, '29 days'), (1, '36 hours'), (1, '36 hours'), (2, NULL)) t(g, x) GROUP BY g ORDER BY g
SELECT sum(x)::text, min(x)::text, max(x)::text, variance(x)::text FROM (VALUES ('NaN'::numeric), (1), ('-Infinity')) t(x)
SELECT g, sum(x) FILTER (WHERE x > 1), avg(x) FILTER (WHERE x > 1), count(*) FILTER (WHERE x IS NULL) FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT sum(x) FROM (VALUES (1, 'b', 1), (1, '', 2), (1, NULL, 3), (1, 'B', 4), (1, 'b', 5), (2, NULL, 6)) t(g, x, i)

-- Extremes
SELECT g, min(x), max(x), min(ARRAY[i, g]), max(ARRAY[x]) FROM (VALUES (1, 'b', 1), (1, '', 2), (1, NULL, 3), (1, 'B', 4), (1, 'b', 5), (2, NULL, 6)) t(g, x, i) GROUP BY g ORDER BY g
SELECT min(x)::text, max(x)::text FROM (VALUES ('10.0.0.9'::inet), ('9.0.0.1'), (NULL)) t(x)
SELECT min(x), max(x), max(x::timestamp) FROM (VALUES (date '2020-01-02'), ('1999-12-31')) t(x)
SELECT min(x), max(x) FROM (VALUES ('NaN'::float8), (1)) t(x)
SELECT min(x::json) FROM (VALUES ('1')) t(x)

-- Booleans and bits
SELECT g, bool_and(x > 1), bool_or(x > 1), every(x > 0), bit_and(x), bit_or(x::int2), bit_xor(x::int8), bit_xor(DISTINCT x) FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g

-- Strings, arrays and JSON
SELECT g, string_agg(x, ',' ORDER BY i), string_agg(x, ',' ORDER BY i DESC), string_agg(x, NULL ORDER BY i), string_agg(x, i::text ORDER BY i) FROM (VALUES (1, 'b', 1), (1, '', 2), (1, NULL, 3), (1, 'B', 4), (1, 'b', 5), (2, NULL, 6)) t(g, x, i) GROUP BY g ORDER BY g
SELECT g, string_agg(DISTINCT x, ','), string_agg(DISTINCT x, ',' ORDER BY x DESC), string_agg(x::bytea, '-' ORDER BY i), string_agg(DISTINCT x::bytea, '-') FROM (VALUES (1, 'b', 1), (1, '', 2), (1, NULL, 3), (1, 'B', 4), (1, 'b', 5), (2, NULL, 6)) t(g, x, i) GROUP BY g ORDER BY g
SELECT g, array_agg(x ORDER BY i), array_agg(DISTINCT x), array_agg(DISTINCT x ORDER BY x DESC), array_agg(DISTINCT x ORDER BY x NULLS FIRST) FROM (VALUES (1, 'b', 1), (1, '', 2), (1, NULL, 3), (1, 'B', 4), (1, 'b', 5), (2, NULL, 6)) t(g, x, i) GROUP BY g ORDER BY g
SELECT g, array_agg(x ORDER BY x)::text, array_agg(DISTINCT x)::text, array_agg(DISTINCT x ORDER BY x DESC)::text FROM (VALUES (1, 1.5::numeric), (1, 2.25), (1, 10), (1, 9), (1, 9), (2, NULL), (3, -0.125)) t(g, x) GROUP BY g ORDER BY g
SELECT g, array_agg(x ORDER BY x)::text, array_agg(DISTINCT x)::text, array_agg(DISTINCT x ORDER BY x DESC)::text FROM (VALUES (1, interval '1 month'), (1, '29 days'), (1, '36 hours'), (1, '36 hours'), (2, NULL)) t(g, x) GROUP BY g ORDER BY g
SELECT array_agg(x), string_agg(x, ''), json_agg(x)::text FROM (SELECT x FROM (VALUES (1, 'b', 1), (1, '', 2), (1, NULL, 3), (1, 'B', 4), (1, 'b', 5), (2, NULL, 6)) t(g, x, i) ORDER BY i DESC) s
SELECT array_agg(ARRAY[g, i] ORDER BY i)::text FROM (VALUES (1, 'b', 1), (1, '', 2), (1, NULL, 3), (1, 'B', 4), (1, 'b', 5), (2, NULL, 6)) t(g, x, i)
SELECT array_agg(DISTINCT x ORDER BY i) FROM (VALUES (1, 'b', 1), (1, '', 2), (1, NULL, 3), (1, 'B', 4), (1, 'b', 5), (2, NULL, 6)) t(g, x, i)
SELECT g, json_agg(x ORDER BY i)::text, jsonb_agg(DISTINCT x)::text, json_object_agg(i, x ORDER BY i)::text, jsonb_object_agg('k', i ORDER BY i)::text FROM (VALUES (1, 'b', 1), (1, '', 2), (1, NULL, 3), (1, 'B', 4), (1, 'b', 5), (2, NULL, 6)) t(g, x, i) GROUP BY g ORDER BY g
SELECT json_object_agg(x, i) FROM (VALUES (1, 'b', 1), (1, '', 2), (1, NULL, 3), (1, 'B', 4), (1, 'b', 5), (2, NULL, 6)) t(g, x, i)

-- Statistics
SELECT g, variance(x)::text, var_samp(x)::text, var_pop(x)::text, stddev(x)::text, stddev_samp(x)::text, stddev_pop(x)::text, stddev(DISTINCT x)::text FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT g, variance(x)::text, var_samp(x)::text, var_pop(x)::text, stddev(x)::text, stddev_samp(x)::text, stddev_pop(x)::text, stddev(DISTINCT x)::text FROM (VALUES (1, 1.5::numeric), (1, 2.25), (1, 10), (1, 9), (1, 9), (2, NULL), (3, -0.125)) t(g, x) GROUP BY g ORDER BY g
SELECT g, variance(x::int8)::text, round(variance(x::float8)::numeric, 9), round(stddev_pop(x::float4)::numeric, 9), round(stddev(DISTINCT x::float8)::numeric, 9) FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT g, regr_count(y, x), round(corr(y, x)::numeric, 9) AS corr, round(covar_pop(y, x)::numeric, 9) AS covar_pop, round(covar_samp(y, x)::numeric, 9) AS covar_samp, round(regr_avgx(y, x)::numeric, 9) AS regr_avgx, round(regr_avgy(y, x)::numeric, 9) AS regr_avgy, round(regr_intercept(y, x)::numeric, 9) AS regr_intercept, round(regr_r2(y, x)::numeric, 9) AS regr_r2, round(regr_slope(y, x)::numeric, 9) AS regr_slope, round(regr_sxx(y, x)::numeric, 9) AS regr_sxx, round(regr_sxy(y, x)::numeric, 9) AS regr_sxy, round(regr_syy(y, x)::numeric, 9) AS regr_syy FROM (VALUES (1, 1, 2), (1, 3, 4), (1, 8, 6), (1, NULL, 9), (2, 5, 5), (3, 1, 1), (3, 1, 3), (4, 1, 1), (4, 3, 1), (5, NULL, 1)) t(g, y, x) GROUP BY g ORDER BY g
-- refused: SELECT corr(DISTINCT y, x) FROM (VALUES (1, 1, 2), (1, 3, 4), (1, 8, 6), (1, NULL, 9), (2, 5, 5), (3, 1, 1), (3, 1, 3), (4, 1, 1), (4, 3, 1), (5, NULL, 1)) t(g, y, x)

-- Ordered sets
SELECT g, percentile_cont(0.5) WITHIN GROUP (ORDER BY x)::text, percentile_cont(0.123456789) WITHIN GROUP (ORDER BY x DESC)::text, percentile_cont(ARRAY[0, 0.25, NULL, 1]) WITHIN GROUP (ORDER BY x)::text FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT g, percentile_cont(0.5) WITHIN GROUP (ORDER BY x)::text, percentile_cont(0.123456789) WITHIN GROUP (ORDER BY x DESC)::text, percentile_cont(ARRAY[0, 0.25, NULL, 1]) WITHIN GROUP (ORDER BY x)::text FROM (VALUES (1, 1.5::numeric), (1, 2.25), (1, 10), (1, 9), (1, 9), (2, NULL), (3, -0.125)) t(g, x) GROUP BY g ORDER BY g
SELECT g, percentile_cont(0.5) WITHIN GROUP (ORDER BY x)::text, percentile_cont(0.123456789) WITHIN GROUP (ORDER BY x DESC)::text, percentile_cont(ARRAY[0, 0.25, NULL, 1]) WITHIN GROUP (ORDER BY x)::text FROM (VALUES (1, interval '1 month'), (1, '29 days'), (1, '36 hours'), (1, '36 hours'), (2, NULL)) t(g, x) GROUP BY g ORDER BY g
SELECT g, percentile_disc(0.5) WITHIN GROUP (ORDER BY x)::text, percentile_disc(0) WITHIN GROUP (ORDER BY x DESC)::text, percentile_disc(ARRAY[0, 0.3, NULL, 1]) WITHIN GROUP (ORDER BY x)::text, mode() WITHIN GROUP (ORDER BY x)::text, mode() WITHIN GROUP (ORDER BY x DESC)::text FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT g, percentile_disc(0.5) WITHIN GROUP (ORDER BY x)::text, percentile_disc(0) WITHIN GROUP (ORDER BY x DESC)::text, percentile_disc(ARRAY[0, 0.3, NULL, 1]) WITHIN GROUP (ORDER BY x)::text, mode() WITHIN GROUP (ORDER BY x)::text, mode() WITHIN GROUP (ORDER BY x DESC)::text FROM (VALUES (1, 1.5::numeric), (1, 2.25), (1, 10), (1, 9), (1, 9), (2, NULL), (3, -0.125)) t(g, x) GROUP BY g ORDER BY g
SELECT g, percentile_disc(0.5) WITHIN GROUP (ORDER BY x)::text, percentile_disc(0) WITHIN GROUP (ORDER BY x DESC)::text, percentile_disc(ARRAY[0, 0.3, NULL, 1]) WITHIN GROUP (ORDER BY x)::text, mode() WITHIN GROUP (ORDER BY x)::text, mode() WITHIN GROUP (ORDER BY x DESC)::text FROM (VALUES (1, interval '1 month'), (1, '29 days'), (1, '36 hours'), (1, '36 hours'), (2, NULL)) t(g, x) GROUP BY g ORDER BY g
SELECT g, percentile_disc(0.5) WITHIN GROUP (ORDER BY x)::text, percentile_disc(0) WITHIN GROUP (ORDER BY x DESC)::text, percentile_disc(ARRAY[0, 0.3, NULL, 1]) WITHIN GROUP (ORDER BY x)::text, mode() WITHIN GROUP (ORDER BY x)::text, mode() WITHIN GROUP (ORDER BY x DESC)::text FROM (VALUES (1, 'b', 1), (1, '', 2), (1, NULL, 3), (1, 'B', 4), (1, 'b', 5), (2, NULL, 6)) t(g, x, i) GROUP BY g ORDER BY g
SELECT g, percentile_cont(g / 4.0) WITHIN GROUP (ORDER BY x), percentile_disc(NULL::float8) WITHIN GROUP (ORDER BY x), mode() WITHIN GROUP (ORDER BY x) FILTER (WHERE x <> 2) FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g ORDER BY g
SELECT percentile_cont(1.5) WITHIN GROUP (ORDER BY x) FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x)
SELECT percentile_disc(-1) WITHIN GROUP (ORDER BY x) FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x)

-- Grouping
SELECT g, x, count(*), grouping(g, x) FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY ROLLUP (g, x) ORDER BY 4, 1, 2
SELECT g, x, avg(x), grouping(x) FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY CUBE (g, x) ORDER BY grouping(g, x), 1, 2
SELECT g, sum(x) FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY GROUPING SETS ((g), ()) HAVING count(*) > 1 ORDER BY 1
SELECT count(*), count(DISTINCT x) FROM (VALUES (1.0::numeric), (1.00), (10), (9)) t(x) GROUP BY x ORDER BY x
SELECT count(*), count(DISTINCT x) FROM (VALUES (interval '1 day'), ('24 hours'), ('1 month')) t(x) GROUP BY x ORDER BY x
SELECT DISTINCT ON (g) g, x FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) ORDER BY g, x DESC
SELECT x FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x) GROUP BY g
SELECT sum(sum(x)) FROM (VALUES (1, 1), (1, 2), (1, 2), (1, 7), (2, NULL), (3, -4)) t(g, x)
SELECT g, x, count(*) FROM (VALUES (1, 1), (1, 2), (2, 2)) t(g, x) GROUP BY GROUPING SETS (ROLLUP (g, x), (x)) ORDER BY 1, 2, 3
SELECT g, x, count(*) FROM (VALUES (1, 1), (1, 2), (2, 2)) t(g, x) GROUP BY GROUPING SETS (CUBE ((g, x)), g) ORDER BY 1, 2, 3
SELECT pg_typeof(sum(x))::text AS a FROM (VALUES (1, 1), (1, 2), (2, 2)) t(g, x)
SELECT count(*) = ANY ('{}'::bigint[]) AS a FROM (VALUES (1, 1), (1, 2), (2, 2)) t(g, x)

-- A set keeps its order for an aggregate, also where it fills several batches.
SELECT md5(string_agg(x::text, ',')), ST_Length(ST_MakeLine(ST_Point(x, 0))) FROM generate_series(1, 30000) x
SELECT i, md5(array_agg(x)::text) FROM generate_series(1, 3) i, generate_series(i, 20000) x WHERE x % 7 > 0 GROUP BY i
SELECT k, (SELECT string_agg(w, '-') FROM unnest(words) w) FROM (VALUES (1, ARRAY['b', 'a', 'c']), (2, '{}'), (3, NULL)) t(k, words)
SELECT sum(x)::float8 FROM (VALUES (16777216::real), (1), (1), (1)) t(x)
SELECT sum(x ORDER BY x)::float8, sum(DISTINCT x)::float8 FROM (VALUES (16777216::real), (1), (1), (1)) t(x)
SELECT id, (sum(x) OVER (ORDER BY id))::float8, (sum(x) OVER (ORDER BY id ROWS 2 PRECEDING))::float8 FROM (VALUES (1, 16777216::real), (2, 1), (3, 1), (4, 1)) t(id, x)
SELECT sum(x) FROM (VALUES (3e38::real), (3e38), (-3e38)) t(x)
-- Sort keys that are computed.
SELECT sum(id), array_agg(id ORDER BY ((a, k) < (array_prepend(id, a), 0)) DESC NULLS LAST, id) FROM (VALUES (1, 2, ARRAY[1], 3.5, 1.5::float8), (2, 3, ARRAY[2], 1.5, NULL), (3, NULL, NULL, NULL, 2), (4, 2, ARRAY[5], 4, 9)) t(id, k, a, u, r)
SELECT k, string_agg(id::text, ',' ORDER BY ((a, k) < (array_prepend(id, a), 0)), id) FILTER (WHERE id > 1), array_agg(id ORDER BY -id) FROM (VALUES (1, 2, ARRAY[1], 3.5, 1.5::float8), (2, 3, ARRAY[2], 1.5, NULL), (3, NULL, NULL, NULL, 2), (4, 2, ARRAY[5], 4, 9)) t(id, k, a, u, r) GROUP BY ROLLUP (k) ORDER BY grouping(k), k
SELECT stddev(k), array_agg(id ORDER BY CASE WHEN u > 2.5 THEN round((r / 3)::numeric, 2) ELSE id END, id) FROM (VALUES (1, 2, ARRAY[1], 3.5, 1.5::float8), (2, 3, ARRAY[2], 1.5, NULL), (3, NULL, NULL, NULL, 2), (4, 2, ARRAY[5], 4, 9)) t(id, k, a, u, r)
SELECT array_agg(DISTINCT k + 1 ORDER BY k + 1 DESC) FROM (VALUES (1, 2, ARRAY[1], 3.5, 1.5::float8), (2, 3, ARRAY[2], 1.5, NULL), (3, NULL, NULL, NULL, 2), (4, 2, ARRAY[5], 4, 9)) t(id, k, a, u, r)
SELECT id, sum(id) OVER (ORDER BY ((a, k) < (array_prepend(id, a), 0)), id) FROM (VALUES (1, 2, ARRAY[1], 3.5, 1.5::float8), (2, 3, ARRAY[2], 1.5, NULL), (3, NULL, NULL, NULL, 2), (4, 2, ARRAY[5], 4, 9)) t(id, k, a, u, r) ORDER BY id
-- Sort keys that repeat, as written or once simplified.
SELECT k, array_agg(id ORDER BY id, id) FROM (VALUES (1, 2), (2, 3), (3, 2)) t(id, k) GROUP BY k ORDER BY k
SELECT k, array_agg(id ORDER BY id DESC, k, id), string_agg(id::text, ',' ORDER BY -id, -id DESC) FROM (VALUES (1, 2), (2, 3), (3, 2)) t(id, k) GROUP BY k ORDER BY k
SELECT k, array_agg(id ORDER BY id DESC, CASE WHEN true THEN id ELSE k END) FROM (VALUES (1, 2), (2, 3), (3, 2)) t(id, k) GROUP BY k ORDER BY k
SELECT k, array_agg(id ORDER BY id * (SELECT max(x) FROM (VALUES (1), (2)) s(x)), id * 2) FROM (VALUES (1, 2), (2, 3), (3, 2)) t(id, k) GROUP BY k ORDER BY k
-- A scalar subquery in an expression that names a column.
SELECT k, sum(id) FILTER (WHERE k = (SELECT max(x) FROM (VALUES (1), (2)) s(x))) + 1 FROM (VALUES (1, 2), (2, 3), (3, 2)) t(id, k) GROUP BY k ORDER BY k
SELECT k, sum(id * (SELECT max(x) FROM (VALUES (1), (2)) s(x))) + 1 FROM (VALUES (1, 2), (2, 3), (3, 2)) t(id, k) GROUP BY k ORDER BY k
SELECT k + (SELECT max(x) FROM (VALUES (1), (2)) s(x)), count(*) + 1 FROM (VALUES (1, 2), (2, 3), (3, 2)) t(id, k) GROUP BY 1 ORDER BY 1
SELECT k + (SELECT max(x) FROM (VALUES (1), (2)) s(x)), count(*) + 1 FROM (VALUES (1, 2), (2, 3), (3, 2)) t(id, k) GROUP BY ROLLUP (1) ORDER BY 1
