-- Literals
SELECT '{1,2,3}'::int[], '{}'::int[], ' { 1 , NULL , "3" } '::bigint[], NULL::text::int[]
SELECT '{ a b , " c" ,\NULL, null,"NULL",a\ ,"","x\"y\\z",é}'::text[]
SELECT ('{1.50,NaN,2}'::numeric[])::text, '{t,false}'::bool[], '{2020-01-02}'::date[], '{1.5,-Infinity}'::float8[]
SELECT ('{{1,2},{3,NULL}}'::int[][])::text, ('{}'::int[][])::text
SELECT t::int[] FROM (VALUES ('{1}'), (NULL), ('{}'), ('{2,3}')) v(t)
SELECT '{a"b"c}'::text[]
SELECT '{"a" b}'::text[]
SELECT '{a,}'::text[]
SELECT '{,a}'::text[]
SELECT '{a'::text[]
SELECT '{a}b'::text[]
SELECT 'a'::text[]
SELECT '{x}'::int[]
SELECT '{{1,2},{3}}'::int[][]
SELECT '{{1},2}'::int[][]
-- refused: SELECT '[0:1]={a,b}'::text[]

-- Text forms
SELECT ARRAY['a', 'a b', '', NULL, 'null', 'x"y', 'x\y', '{', 'a,b', '(a)']::text
SELECT ARRAY[true, false, NULL]::text, ARRAY[1.5::float8, 1e20]::text, ARRAY[1.50, 2.25]::text, ARRAY['\x01'::bytea]::text
SELECT ARRAY[timestamp '2020-01-02 03:04:05']::text, ARRAY[interval '1 day', '2 hours']::text, ARRAY['{"a": 1}'::jsonb]::text
SELECT ARRAY[ARRAY['a b', 'c'], ARRAY[NULL, '']]::text, ARRAY[ARRAY[]::int[], ARRAY[]::int[]]::text
SELECT ROW(1, NULL, '', 'a b', 'a"b\c', true, ARRAY[1, 2], ROW(1, 2), 'a{')::text, ARRAY[ROW(1, 'a'::text)]::text

-- Casts of items
SELECT ARRAY[1, 2]::bigint[], ARRAY[1.5, 2.5]::int[], ARRAY[1, NULL]::text[], ARRAY['1', ' 2']::text[]::int[], ARRAY[true]::text[]
SELECT a::float8[] FROM (VALUES (ARRAY[1, 2]), (NULL), ('{}')) v(a)
SELECT (ARRAY[100000])::smallint[]

-- Subscripts and slices
SELECT i, (ARRAY['a', 'b', NULL])[i] FROM (VALUES (-2147483648), (-1), (0), (1), (2), (3), (4), (2147483647), (NULL)) v(i)
SELECT a[1], a[2:], a[:2], a[2:3], a[3:2], a[-5:1], a[0:0], a[9:10], a[NULL:1] FROM (VALUES (ARRAY[1, 2, 3]), ('{}'), (NULL)) v(a)
SELECT (ARRAY[ARRAY[1, 2], ARRAY[3, 4]])[2][1], ST_AsText((ARRAY[ST_Point(1, 2), ST_Point(3, 4)])[2])

-- Dimensions
SELECT array_length(a, 1), array_length(a, 2), array_length(a, 0), array_length(a, -1), array_length(a, NULL), cardinality(a), array_lower(a, 1), array_upper(a, 1), array_ndims(a), array_dims(a) FROM (VALUES (ARRAY[1, NULL, 3]), ('{}'), (NULL)) v(a)
SELECT array_length(a, 1), array_length(a, 2), array_length(a, 3), cardinality(a), array_lower(a, 2), array_upper(a, 2), array_ndims(a), array_dims(a), array_to_string(a, '-') FROM (VALUES (ARRAY[ARRAY[1, 2, 3], ARRAY[4, 5, 6]])) v(a)

-- Building
SELECT array_append(a, x), array_prepend(x, a), array_cat(a, a), a || x, x || a, a || ARRAY[9], ARRAY[9] || x, a || '{7,8}' FROM (VALUES (ARRAY[1, 2], 3), ('{}', NULL), (NULL, 4), (NULL, NULL)) v(a, x)
SELECT ARRAY[1] || 2::bigint, ARRAY['a'] || 'b'::text, 'b'::text || ARRAY['a'], ARRAY[1] || NULL
SELECT (ARRAY[ARRAY[1, 2]] || ARRAY[3, 4])::text, (ARRAY[ARRAY[1, 2]] || ARRAY[ARRAY[3, 4]])::text, (ARRAY[ARRAY[1, 2]] || NULL::int[])::text
SELECT ST_AsText((ARRAY[ST_Point(1, 2)] || ST_Point(3, 4))[2])
SELECT array_remove(a, x), array_replace(a, x, 0), array_replace(a, 1, x) FROM (VALUES (ARRAY[1, 2, 1, NULL], 1), (ARRAY[1, NULL], NULL), ('{}', 1), (NULL, 1)) v(a, x)
SELECT array_remove('{1.0,1.00,2}'::numeric[], 1)::text, array_remove('{NaN,-0,1}'::float8[], 0), array_remove('{NaN,1}'::float8[], 'NaN')
SELECT array_fill(7, ARRAY[3]), array_fill('a'::text, ARRAY[0]), array_fill(NULL::int, '{2}'), array_fill(1, '{}'::int[])
SELECT array_fill(x, ARRAY[x]) FROM (VALUES (1), (2)) v(x)
SELECT array_fill(1, ARRAY[-1])
SELECT array_fill(1, NULL)
SELECT array_fill(1, ARRAY[2000000000])
-- refused: SELECT array_fill(1, ARRAY[2, 2])
SELECT trim_array(ARRAY[1, 2, 3], n) FROM (VALUES (0), (1), (3), (NULL)) v(n)
SELECT trim_array(ARRAY[1], 2)
SELECT trim_array(ARRAY[1], -1)

-- Searching
SELECT array_position(a, x), array_position(a, x, 2), array_position(a, x, -1), array_positions(a, x) FROM (VALUES (ARRAY[1, 2, 1], 1), (ARRAY[1, NULL], NULL), (ARRAY[1], 5), ('{}', 1), (NULL, 1)) v(a, x)
SELECT x, array_position(ARRAY['low', 'high'], x) FROM (VALUES ('high'), ('low'), ('other'), (NULL)) v(x)
SELECT array_position(ARRAY[1], 1, NULL)
SELECT a @> b, a <@ b, a && b, a @> '{1}', '{1,2}' @> a, a && '{2,5}' FROM (VALUES (ARRAY[1, 2], ARRAY[2, 2]), ('{1}', '{}'), ('{}', '{}'), ('{NULL}', '{NULL}'), ('{1,NULL}', '{1}'), (NULL, '{1}'), ('{3}', '{4}')) v(a, b)
SELECT ARRAY[ARRAY[1, 2], ARRAY[3, 4]] @> ARRAY[ARRAY[4, 1]], '{1.0}'::numeric[] && '{1.00}'
SELECT x, width_bucket(x, ARRAY[1, 2, 2, 5]), width_bucket(x, '{}'::int[]) FROM (VALUES (0), (1), (2), (4), (9), (NULL)) v(x)
SELECT width_bucket('NaN'::float8, '{1,Infinity}'::float8[]), width_bucket('b'::text, ARRAY['a', 'c'])
SELECT width_bucket(1, ARRAY[1, NULL])

-- ANY and ALL
SELECT x = ANY(a), x <> ANY(a), x < ANY(a), x <= ANY(a), x > ANY(a), x >= ANY(a), x = ALL(a), x <> ALL(a), x < ALL(a) FROM (VALUES (1), (2), (3), (NULL)) l(x), (VALUES (ARRAY[1, 2]), ('{2,NULL}'), ('{}'), (NULL)) r(a)
SELECT x, x = ANY('{a,b}'), x = ANY('{a,NULL}'), x = ANY('{}'), x = ANY(NULL::text[]) FROM (VALUES ('a'), ('c'), (NULL)) v(x)
SELECT interval '1 day' = ANY(ARRAY[interval '24 hours']), 10 > ANY('{9.5}'::numeric[]), '1.0'::jsonb = ANY(ARRAY['1'::jsonb])

-- Text and arrays
SELECT array_to_string(a, ','), array_to_string(a, ',', '*'), array_to_string(a, '', NULL), array_to_string(a, NULL) FROM (VALUES (ARRAY[NULL, 'a', '', NULL, 'b']), ('{}'), ('{NULL}'), (NULL)) v(a)
SELECT array_to_string(ARRAY[true, false], ' '), array_to_string(ARRAY[1.5::float8, 2], ' '), array_to_string(ARRAY[date '2020-01-02'], ' ')
SELECT string_to_array(t, ','), string_to_array(t, ''), string_to_array(t, NULL), string_to_array(t, ',', ''), string_to_array(t, ',,', 'a') FROM (VALUES ('a,,é,'), (''), (','), (NULL)) v(t)
SELECT * FROM string_to_table('a,b,,c', ',', 'b')
SELECT string_to_table('ab', NULL)

-- Order and equality
SELECT a::text, rank() OVER (ORDER BY a) FROM (VALUES (ARRAY[1, 2]), ('{1}'), ('{1,NULL}'), ('{NULL}'), ('{}'), ('{-1,5}'), (NULL)) v(a)
SELECT a::text, rank() OVER (ORDER BY a) FROM (VALUES (ARRAY['a', 'b']), ('{ab}'), ('{""}'), ('{a}'), ('{B}')) v(a)
SELECT ARRAY[1, NULL] = ARRAY[1, NULL], ARRAY[1, NULL] > ARRAY[1, 9], '{0,NaN}'::float8[] = '{-0,NaN}', '{1.0}'::numeric[] = '{1.00}', '{9}'::numeric[] < '{10}'
SELECT ARRAY[ARRAY[1], ARRAY[5]] < ARRAY[ARRAY[1, 2], ARRAY[3, 4]], ARRAY[ARRAY[1], ARRAY[2]] > ARRAY[ARRAY[1, 2]]
SELECT count(DISTINCT a) FROM (VALUES (ARRAY[interval '1 month']), (ARRAY[interval '30 days']), (ARRAY[interval '1 day'])) v(a)
SELECT x, y, rank() OVER (ORDER BY v) FROM (VALUES (1, 'b'), (1, NULL), (NULL, 'a'), (1, 'a')) v(x, y)
SELECT greatest(ARRAY[1, 2], NULL, ARRAY[1, 3]), least(ARRAY[1, 2], ARRAY[1]), greatest(NULL::int[], NULL), greatest(interval '1 month', '31 days')::text
SELECT greatest(t::numeric, 9.5)::text, least(t::numeric, 9.5)::text FROM (VALUES ('10'), ('9.50'), ('NaN'), (NULL)) v(t)
SELECT num_nulls(x, NULL, 'a', ARRAY[NULL::int]), num_nonnulls(x, NULL, 'a') FROM (VALUES (1), (NULL)) v(x)

-- Series
SELECT * FROM generate_series(1, 3)
SELECT * FROM generate_series(5, 1, -2)
SELECT * FROM generate_series(2, 1, 5)
SELECT * FROM generate_series(1, NULL)
SELECT * FROM generate_series(2147483646, 2147483647)
SELECT * FROM generate_series(-9223372036854775807, 9223372036854775807, 9223372036854775807)
SELECT n::text FROM generate_series(1, 2, 0.50) n
SELECT n::text FROM generate_series(1.5, -1, -1) n
SELECT n::text FROM generate_series(0.5, 3) n
SELECT x, generate_series(1, x) FROM (VALUES (2), (0), (NULL), (1)) v(x)
SELECT * FROM generate_series(1, 3, 0)
SELECT * FROM generate_series(1, 3, 0.0)
SELECT * FROM generate_series(1, 'Infinity'::numeric)
SELECT generate_subscripts(a, 1), generate_subscripts(a, 1, true) FROM (VALUES (ARRAY['a', 'b']), ('{}'), (NULL)) v(a)
SELECT * FROM generate_subscripts(ARRAY[ARRAY[1, 2, 3]], 2)
SELECT * FROM unnest(ARRAY['a', NULL, 'c']) WITH ORDINALITY
