-- char(n): where its padding shows, and where it is ignored.
SELECT 'abc'::char, char 'abc', 'é'::character(3), 'a '::bpchar, 'abcd'::bpchar(2), true::char(5), 12345::char(3), N'ab ', NULL::char(2)
SELECT ' 1'::char(4)::int, 'ab'::char(4)::bytea, 'ab'::char(4)::varchar(3), 'ab'::char(4)::char(3), 'ab'::char(4)::citext
SELECT 'a'::char(0)
SELECT id, c, c::text, length(c), octet_length(c), bit_length(c), upper(c), c || '|', concat(c, '|'), format('%s|', c), quote_literal(c) FROM (VALUES (1, 'ab'::char(4), 'ab'::text), (2, 'ab'::char(2), 'b'), (3, E'ab\t'::char(4), ''), (4, ''::char(3), ''), (5, NULL, NULL)) t(id, c, x)
SELECT id, to_json(c)::text, ROW(c)::text, ARRAY[c]::text, ARRAY[c]::text[], pg_typeof(c)::text FROM (VALUES (1, 'ab'::char(4), 'ab'::text), (2, 'ab'::char(2), 'b'), (3, E'ab\t'::char(4), ''), (4, ''::char(3), ''), (5, NULL, NULL)) t(id, c, x)
SELECT id, c = 'ab', c = 'ab     ', c <> '', c > 'ab', c <= 'ab ', c IN ('ab ', 'q'), c BETWEEN 'a' AND 'ab', nullif(c, '') FROM (VALUES (1, 'ab'::char(4), 'ab'::text), (2, 'ab'::char(2), 'b'), (3, E'ab\t'::char(4), ''), (4, ''::char(3), ''), (5, NULL, NULL)) t(id, c, x)
SELECT id, c = x, x < c, c = x::varchar, c = 'ab'::text, c = ANY (ARRAY['ab', 'q']), x = ANY (ARRAY[c]), c IN (SELECT 'ab') FROM (VALUES (1, 'ab'::char(4), 'ab'::text), (2, 'ab'::char(2), 'b'), (3, E'ab\t'::char(4), ''), (4, ''::char(3), ''), (5, NULL, NULL)) t(id, c, x)
SELECT id, c LIKE 'ab', c LIKE 'ab_%', c NOT ILIKE 'AB', c ~ 'b$', c SIMILAR TO 'ab', 'ab' LIKE c FROM (VALUES (1, 'ab'::char(4), 'ab'::text), (2, 'ab'::char(2), 'b'), (3, E'ab\t'::char(4), ''), (4, ''::char(3), ''), (5, NULL, NULL)) t(id, c, x)
SELECT id, coalesce(c, x), coalesce(x, c), CASE WHEN id < 3 THEN c ELSE x END, CASE WHEN id < 3 THEN x ELSE c END FROM (VALUES (1, 'ab'::char(4), 'ab'::text), (2, 'ab'::char(2), 'b'), (3, E'ab\t'::char(4), ''), (4, ''::char(3), ''), (5, NULL, NULL)) t(id, c, x)
SELECT id, CASE c WHEN 'ab' THEN 1 WHEN '' THEN 2 END, rank() OVER (ORDER BY c), count(*) OVER (PARTITION BY c) FROM (VALUES (1, 'ab'::char(4), 'ab'::text), (2, 'ab'::char(2), 'b'), (3, E'ab\t'::char(4), ''), (4, ''::char(3), ''), (5, NULL, NULL)) t(id, c, x)
SELECT c::text, count(*) FROM (VALUES (1, 'ab'::char(4), 'ab'::text), (2, 'ab'::char(2), 'b'), (3, E'ab\t'::char(4), ''), (4, ''::char(3), ''), (5, NULL, NULL)) t(id, c, x) GROUP BY c
SELECT count(DISTINCT c), max(c), min(c), string_agg(c, '|' ORDER BY id), array_agg(c ORDER BY id) FROM (VALUES (1, 'ab'::char(4), 'ab'::text), (2, 'ab'::char(2), 'b'), (3, E'ab\t'::char(4), ''), (4, ''::char(3), ''), (5, NULL, NULL)) t(id, c, x)
SELECT id FROM (VALUES (1, 'ab'::char(4), 'ab'::text), (2, 'ab'::char(2), 'b'), (3, E'ab\t'::char(4), ''), (4, ''::char(3), ''), (5, NULL, NULL)) t(id, c, x) ORDER BY c DESC, id
SELECT 'a'::char(3) UNION ALL SELECT 'b '::text
SELECT 'b '::text UNION ALL SELECT 'a'::char(3)
SELECT ARRAY['a', 'bcd']::char(2)[], '{a,"b "}'::bpchar[]
-- refused: SELECT 'ab'::char(4) = 'ab '::text
-- refused: SELECT nullif('ab'::char(4), 'b'::text)
-- refused: SELECT '{abc}'::varchar(2)[]
