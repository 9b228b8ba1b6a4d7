-- Casts
SELECT ' {"b" : 1,  "a":2, "b":3} '::json::text, ' {"b" : 1, "aa":0, "a":2, "b":3} '::jsonb::text, '{"b":1,"a":[]}'::json::jsonb::text, '{"b":1,"a":{}}'::jsonb::json::text
SELECT '[1e2, 1.50e1, -0, -0.0, 1e-3, 0e5, 123456789012345678901234567890.10]'::jsonb::text, '"\u00e9\/\u001f\b\ud83d\ude00"'::jsonb::text, '"\u0000"'::json::text, '1e999'::json::text
SELECT '{"a":1}'::json, '{"a":1}'::jsonb, NULL::json, NULL::jsonb
SELECT '{a:1}'::json
SELECT '[1,]'::jsonb
SELECT ''::json
SELECT '01'::json
SELECT '1 2'::jsonb
SELECT '"\u0000"'::jsonb
SELECT '"\ud800"'::jsonb
SELECT '1e-16384'::jsonb
-- refused: SELECT (repeat('[', 300) || repeat(']', 300))::jsonb
SELECT 'true'::jsonb::bool, '1.5'::jsonb::int2, '2.5'::jsonb::int4, '-9007199254740993'::jsonb::int8, '0.1'::jsonb::float4, '1e30'::jsonb::float8, '1.50'::jsonb::numeric::text, '1.55'::jsonb::numeric(3,1)::text
SELECT '"1"'::jsonb::int
SELECT '1'::jsonb::bool
SELECT '40000'::jsonb::int2
-- Parts
SELECT (j -> 'a')::text, j ->> 'a', (j -> 0)::text, j ->> -1, j ->> 5, (j #> '{a,b}')::text, j #>> '{a,0}', j #>> '{}', json_typeof(j) FROM (VALUES ('{"a": {"b" : 1.0}}'::json), ('{"a":["x\n"]}'), ('{"a":null}'), (' [1, "b"] '), ('"a"'), ('1'), ('null'), ('true'), ('{"a":{"b":1},"a":2}'), (NULL)) t(j)
SELECT (j -> 'a')::text, j ->> 'a', (j -> 0)::text, j ->> -1, j ->> 5, (j #> '{a,b}')::text, j #>> '{a,0}', j #>> '{}', jsonb_typeof(j) FROM (VALUES ('{"a": {"b" : 1.0}}'::jsonb), ('{"a":["x\n"]}'), ('{"a":null}'), (' [1, "b"] '), ('"a"'), ('1'), ('null'), ('true'), ('{"a":{"b":1},"a":2}'), (NULL)) t(j)
SELECT '[1,2]'::jsonb #>> '{" 1"}', '[1,2]'::jsonb #>> '{"1 "}', '[1,2]'::json #>> '{-1}', '{"a":1}'::jsonb #>> '{NULL}', '[1]'::jsonb ->> -2147483648, '[1]'::jsonb ->> '0', '{"0":1}'::jsonb ->> 0
SELECT ('[1,2]'::jsonb)['1']::text AS a, ('{"1":2}'::jsonb)[1]::text AS b, ('{"a":[3]}'::jsonb)['a'][-1]::text AS c, ('1'::jsonb)[0]::text AS d
SELECT json_extract_path('{"a":[1, 2]}', 'a')::text, jsonb_extract_path('{"a":[1,2]}', 'a', '1')::text, json_extract_path_text('{"a":"b"}', 'a'), jsonb_extract_path_text('{"a":"b"}', 'a', NULL), json_array_length('[1,[2,3]]'), jsonb_array_length('[]')
SELECT jsonb_array_length('{}')
SELECT json_array_length('1')
-- Containment and keys
SELECT a::text, b::text, a @> b, a <@ b FROM (VALUES ('[1]'::jsonb, '1'::jsonb), ('[[1]]', '[1]'), ('[[1,2]]', '[[2]]'), ('{"a":[1]}', '{"a":1}'), ('1', '1.0'), ('1', '[]'), ('{"a":{"b":1,"c":2}}', '{"a":{"c":2}}'), ('[1,2]', '[2,2,1]'), ('{}', '[]'), ('null', 'null'), ('{}', NULL)) t(a, b)
SELECT j ? 'a', j ?| ARRAY['a', 'z'], j ?& ARRAY['a', 'b'], j ?& '{NULL}', j ?| '{}', jsonb_exists(j, 'b'), jsonb_exists_any(j, '{b}'), jsonb_exists_all(j, '{a}') FROM (VALUES ('{"a":null,"b":1}'::jsonb), ('["a",["b"]]'), ('"a"'), ('1'), (NULL)) t(j)
-- Order and equality
SELECT j::text, rank() OVER (ORDER BY j) FROM (VALUES ('[]'::jsonb), ('null'), ('"a"'), ('1'), ('1.0'), ('-2'), ('true'), ('[null]'), ('[1]'), ('{}'), ('[[]]'), ('[1,2]'), ('[{}]'), ('{"aa":1,"c":1}'), ('{"b":1,"d":1}'), ('{"b":1}'), ('{"aa":1}')) t(j)
SELECT count(DISTINCT j) FROM (VALUES ('{"a":1.0}'::jsonb), ('{"a":1}'), ('{"a":10}')) t(j)
-- Edits
SELECT (a || b)::text FROM (VALUES ('1'::jsonb, '2'::jsonb), ('{"a":1}', '[1]'), ('{}', '1'), ('[]', '{}'), ('[1]', '[2]'), ('{"b":1,"aa":2}', '{"b":3,"a":4}'), ('{}', NULL)) t(a, b)
SELECT ('{"a":1,"b":2}'::jsonb - 'a')::text, ('["a",1,"a"]'::jsonb - 'a')::text, ('[1,2]'::jsonb - -1)::text, ('[1,2]'::jsonb - 2)::text, ('{"a":1,"b":2,"c":3}'::jsonb - ARRAY['a', NULL, 'c'])::text
SELECT '{}'::jsonb - 1
SELECT '1'::jsonb - 'a'
SELECT ('{"a":[1,2]}'::jsonb #- '{a,0}')::text, ('[]'::jsonb #- '{a}')::text, ('{"a":1}'::jsonb #- '{b,NULL}')::text, ('[1]'::jsonb #- '{-5}')::text, ('[1]'::jsonb #- '{}')::text
SELECT '[1]'::jsonb #- '{a}'
SELECT '{"a":1}'::jsonb #- '{a,NULL}'
SELECT jsonb_set(j, p, '9')::text, jsonb_set(j, p, '9', false)::text FROM (VALUES ('{"b":1}'::jsonb, '{a}'::text[]), ('{"a":1}', '{a}'), ('{"a":1}', '{a,b}'), ('{"a":[1,2]}', '{a,-1}'), ('[1]', '{-5}'), ('[1]', '{5}'), ('[1]', '{5,a}'), ('[]', '{0}'), ('[1]', NULL)) t(j, p)
SELECT jsonb_insert(j, p, '9')::text, jsonb_insert(j, p, '9', insert_after => true)::text FROM (VALUES ('{"b":1}'::jsonb, '{a}'::text[]), ('{"a":[1,2]}', '{a,-1}'), ('[1]', '{-5}'), ('[1]', '{5}'), ('[]', '{0}')) t(j, p)
SELECT jsonb_insert('{"a":1}', '{a}', '2')
SELECT jsonb_set('1', '{a}', '2')
SELECT json_strip_nulls(' {"a" : "\u00e9", "b":null, "c":[null, 1e2, {"d":null}], "a":1}')::text, jsonb_strip_nulls('{"b":null,"c":[null,{"d":null}]}')::text, jsonb_pretty('{"a":[],"b":{},"c":[1,{"d":2},[]]}'), jsonb_pretty('1')
-- Building
SELECT to_json(1)::text, to_json(1.50)::text, to_json(1e30::float8)::text, to_jsonb(1e30::float8)::text, to_json('NaN'::numeric)::text, to_jsonb('-Infinity'::float8)::text, to_json(true)::text, to_json(E'a"\\\n'::text)::text, to_json(NULL::int)::text
SELECT to_json(date '2020-01-02')::text, to_json(timestamp '2020-01-02 03:04:05.6')::text, to_json(timestamptz '2020-01-02 03:04+02')::text, to_json(time '03:04')::text, to_json(interval '1 day 2 hours')::text, to_json('\x01'::bytea)::text, to_json('10.0.0.1'::inet)::text
SELECT to_json(ARRAY[1, NULL])::text, to_jsonb(ARRAY[[1, 2], [3, 4]])::text, to_json(ROW(1, 'a', ARRAY['b']))::text, to_json('{"b" : 1}'::json)::text, to_jsonb('{"b" : 1}'::json)::text
SELECT row_to_json(t)::text, row_to_json(t, true)::text, to_jsonb(t)::text, array_to_json(tags)::text, array_to_json(tags, true)::text FROM (VALUES (1, ARRAY['a', 'b'], '{"x":1}'::jsonb), (NULL, NULL, NULL)) t(id, tags, j)
SELECT json_build_object('a', 1, 2, NULL, true, 'x', 1.50, ARRAY[1, 2], date '2020-01-01', ROW(1, 'a'))::text, jsonb_build_object('b', 1, 'a', '{"c" : 1}'::json, 'b', 2)::text, json_build_object()::text, json_build_array(1, 'a', NULL)::text, jsonb_build_array()::text
SELECT json_build_object('k', v, k, 1)::text, jsonb_build_array(k, v, 0)::text FROM (VALUES ('a', 1), ('b', NULL)) t(k, v)
SELECT json_build_object('a')
SELECT json_build_object(NULL, 1)
SELECT jsonb_build_object(ARRAY[1], 1)
SELECT json_object('{a,1,b,NULL}')::text, jsonb_object('{b,a}', '{1,2}')::text, json_object(ARRAY[['a', '1'], ['b', '2']])::text, json_object('{}')::text
SELECT json_object('{a}')
SELECT jsonb_object('{a}', '{1,2}')
SELECT json_agg(x ORDER BY n)::text, json_agg(ROW(x) ORDER BY n)::text, jsonb_agg(x ORDER BY n)::text, json_object_agg(k, x ORDER BY n)::text, jsonb_object_agg(k, x ORDER BY n)::text FROM (VALUES (1, 1, 'a'), (2, NULL, 'b'), (3, 2, 'a')) t(n, x, k)
-- Sets
SELECT value::text FROM json_array_elements('[1, {"a" : 2}, null]')
SELECT value::text, ordinality FROM jsonb_array_elements('[1, {"a" : 2}, null]') WITH ORDINALITY
SELECT json_array_elements_text('["a\"", null, [1]]'), jsonb_array_elements_text('["a", 1.0]')
SELECT json_object_keys('{"b":1,"a":2,"b":3}'), jsonb_object_keys('{"b":1,"a":2,"b":3}')
SELECT key, value::text FROM json_each('{"b":"x","a":null,"b":[ 1 ]}')
SELECT * FROM json_each_text('{"b":"x","a":null}')
SELECT n, key, value::text FROM (VALUES (1, '{"b":"x","a":null}'::jsonb), (2, '{}'), (3, NULL)) t(n, j), jsonb_each(j)
SELECT * FROM jsonb_each_text('{"b":"x","a":{"c":null}}')
SELECT jsonb_array_elements('{}')
SELECT * FROM json_each('[]')

-- The name of a function in FROM stands for its value, and objects become rows.
SELECT x, count(x), jsonb_agg(x) FROM jsonb_array_elements_text('["a", null, "a"]') x GROUP BY x
SELECT x ->> 'a' AS a, y FROM (VALUES ('[{"a": 1}]'::jsonb)) t(j), jsonb_array_elements(j) x LEFT JOIN LATERAL jsonb_array_elements(j) y ON true
SELECT * FROM jsonb_to_recordset('[{"a": 1, "b": "x", "c": [1]}, {"a": "2", "c": null}]') AS t(a int, b text, c jsonb)
SELECT * FROM json_to_record('{"a": 1.50, "d": "2024-01-31"}') AS t(a numeric, d date)
