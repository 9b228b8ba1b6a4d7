-- Lengths, case and parts
SELECT length(s), char_length(s), character_length(s), octet_length(s), bit_length(s), reverse(s), ascii(s) FROM (VALUES ('abc'), ('żółw'), (''), (NULL)) t(s)
SELECT upper(s), lower(s), initcap(s) FROM (VALUES ('main STREET'), ('ßᾀᾳŉǆﬁ'), ('İΣẞ ΟΔΟΣ'), ('1a éÉ_a o''x ²a ٣a'), (NULL)) t(s)
SELECT left(s, n), right(s, n), substr(s, n), substr(s, n, 3), substring(s FROM n FOR 2147483647) FROM (VALUES ('abcde'), ('żółwa')) t(s), (VALUES (-2147483648), (-9), (-1), (0), (2), (9), (2147483647), (NULL)) u(n)
SELECT substr('abc', 2, -1)
SELECT position('ł' IN 'żółw'), strpos('abc', ''), strpos('abc', 'x'), starts_with('abc', 'ab'), 'abc' ^@ 'b', substring('abc' FOR 2)
SELECT split_part(s, d, n) FROM (VALUES ('a,b,,c', ','), ('xaaay', 'aa'), ('a,b', ''), ('', ','), ('aébéc', 'é')) t(s, d), (VALUES (1), (2), (9), (-1), (-2), (-9)) u(n)
SELECT split_part('a', ',', 0)
SELECT trim('  a '), ltrim('  a '), rtrim('  a '), btrim('éxaxé', 'xé'), trim(LEADING 'x' FROM 'xax'), trim(TRAILING 'x' FROM 'xax'), btrim(E'\ta')
-- Building text
SELECT lpad('żó', n), rpad('żó', n), lpad('żó', n, 'éx'), rpad('żó', n, ''), repeat('ab', n) FROM (VALUES (-1), (1), (5), (NULL)) t(n)
SELECT overlay('żółw' PLACING 'xy' FROM 2), overlay('abc' PLACING 'x' FROM 3 FOR -1), overlay('abc' PLACING 'x' FROM 9 FOR 1), replace('aaa', 'aa', 'b'), replace('a', '', 'b'), translate('abcé', 'aéca', 'xy'), chr(380)
SELECT overlay('abc' PLACING 'x' FROM 0)
SELECT repeat('ab', 2000000000)
SELECT lpad('a', 2000000000)
SELECT chr(0)
SELECT chr(55296)
SELECT concat('a', NULL, 1, 1.50, true, DATE '2020-01-02', ARRAY[1, 2]), concat(NULL), concat_ws(', ', NULL, 'a', NULL, 2), concat_ws(NULL, 'a')
SELECT format('%2$s %s|%-5s|%*s|%*2$s', 'a', 3, 'c', 'd', -4, 'e', 'f'), format('%1$*2$s|%s', 'a', 3, 'c'), format('%05s|%%', 'é'), format('%L %s %L %I', NULL, true, 'a\''', 'A b'), format('a'), format(NULL, 1)
SELECT format('%s')
SELECT format('%d', 1)
SELECT format('%I', NULL)
SELECT quote_ident(s), quote_literal(s), quote_nullable(s) FROM (VALUES ('a_1'), ('1a'), ('select'), ('name'), ('a"''\'), (''), (NULL)) t(s)
SELECT quote_literal(true), quote_nullable(1.5)
-- Bytes
SELECT b::text, length(b), octet_length(b), bit_length(b), md5(b), encode(b, 'hex'), encode(b, 'base64'), encode(b, 'escape'), substr(b, 2), substring(b FROM 0 FOR 3), b || b FROM (VALUES ('\x00 5c80ff'::bytea), ('a\\\101'), (''), (NULL)) t(b)
SELECT md5('é'), sha224('a'), sha256('a'), sha384('a'), sha512('a'), encode(repeat('a', 114)::bytea, 'BASE64'), decode(E'YW\nI=', 'base64'), decode('6A', 'hex'), decode('\001a', 'escape')
SELECT get_byte('ab', 1), position('b'::bytea IN 'ab'::bytea), overlay('abc'::bytea PLACING 'x' FROM 2), btrim('xax'::bytea, 'x'), ltrim('xax'::bytea, 'x'), rtrim('xax'::bytea, 'x')
SELECT convert_to('é', 'UTF8'), convert_to('é', 'LATIN1'), convert_from('\xe9', 'latin1'), convert_from('\xc3a9', 'utf-8'), length('\xc3a9'::bytea, 'UTF8')
SELECT '\400'::bytea
SELECT decode('6 1', 'hex')
SELECT decode('YQ', 'base64')
SELECT get_byte('a', 1)
SELECT convert_from('\xe9', 'UTF8')
-- refused: SELECT convert_to('a', 'WIN1252')
-- LIKE and SIMILAR TO
SELECT s LIKE p, s ILIKE p, s NOT ILIKE p FROM (VALUES ('Éa%'), (E'a\nb'), ('ς'), (NULL)) t(s), (VALUES ('é%'), ('_a\%'), ('a_b'), ('%\a%'), ('σ'), (NULL)) u(p)
SELECT 'a%' LIKE 'a#%' ESCAPE '#', 'a\' LIKE 'a\' ESCAPE '', like_escape('a\b#%##\#\', '#')
SELECT 'ab' LIKE 'a\'
SELECT s SIMILAR TO p FROM (VALUES ('abc'), ('a.c'), ('1'), ('_')) t(s), (VALUES ('%(b|d)%'), ('a.c'), ('\d'), ('[[:alpha:]_]'), ('[^]%]+'), ('a')) u(p)
SELECT substring('foobar' FROM '%#"o_b#"%' FOR '#'), substring('foobar' SIMILAR '%#"o%' ESCAPE '#'), substring('foobar' FROM 'f(o)%' FOR '#'), substring('foobar' FROM '%#"o*#"%' FOR '#')
-- The syntax of regular expressions
SELECT s ~ p, s ~* p FROM (VALUES ('Main St'), ('é_1'), ('a{,2}'), (E'a\nb'), ('٣'), ('[&~-')) t(s), (VALUES ('\mst\M'), ('^\w+$'), ('\d'), ('a{,2}'), ('a.b'), ('[[&&~~-]{4}'), ('[[:upper:]]'), ('[[:punct:]]'), ('***=a{'), ('(?x) M a # c'), ('\141\x69'), ('[^a-z\s]'), ('')) u(p)
SELECT regexp_like(E'a\nb', 'a.b', f), regexp_like(E'a\nb', '^b', f), regexp_like(E'a\nb', 'a[^x]B', f) FROM (VALUES (''), ('n'), ('p'), ('w'), ('i'), ('ic'), ('q')) t(f)
SELECT 'a' ~ 'a**'
SELECT 'a' ~ '(a'
SELECT 'a' ~ '[a-c-e]'
SELECT 'a' ~ '\q'
SELECT 'a' ~ 'a{256}'
-- refused: SELECT 'ab' ~ 'a(?=b)'
-- refused: SELECT 'aa' ~ '(a)\1'
-- refused: SELECT ('e' || chr(769)) ~ 'e\M'
-- Which match is taken, and what its groups get
SELECT regexp_match(s, p), substring(s FROM p) FROM (VALUES ('abc', 'a|ab'), ('abc', '(a|ab)(.*)'), ('abcd', '(a|ab)(c|bcd)?(d*)'), ('abc01234xyz', '(.*?)(\d+)(.*)'), ('abc01234xyz', '(?:(.*?)(\d+)(.*)){1,1}'), ('aab', 'a+?|aab'), ('abb', 'a{1}?b*'), ('abb', '(?:a|x)b*?'), ('żó łw', '(\w+) (.)'), ('a', 'x')) t(s, p)
SELECT regexp_match(s, p) FROM (VALUES ('abab', '(a*b*)*'), ('aaa', '(a*)+'), ('aaa', '(a+)+'), ('aaa', '(a+)*'), ('aaa', '(a{1,2})*'), ('ab', '(?:(a)|(b))*'), ('b', '(a*)?b'), ('b', '(x)?b'), ('1.2.3', '\d(\.\d){0,3}')) t(s, p)
SELECT regexp_matches('a1 b2', '(\w)(\d)', 'g')
SELECT regexp_matches('a1 b2', '\d')
SELECT regexp_match('a', 'a', 'g')
SELECT regexp_replace('abc', 'b*', 'X', 'g'), regexp_replace('abc', '(b)|(x)', '\2\3\0\\\x\&\', 'g'), regexp_replace('aaa', 'a', 'X'), regexp_replace('aaa', 'a', 'X', 2), regexp_replace('aaa', 'a', 'X', 2, 0), regexp_replace('aaa', 'A', 'X', 1, 2, 'gi'), regexp_replace('aaa', '^a', 'X', 2), regexp_replace('żó', '', '-', 'g')
SELECT regexp_split_to_array('abc', 'b*'), regexp_split_to_array('', ''), regexp_split_to_array(',a,', ','), regexp_split_to_array('żó w', '\s*'), regexp_split_to_array('aXb', 'x', 'i')
SELECT regexp_split_to_table('a, b,c', ',\s*')
SELECT regexp_count('abc', 'b*'), regexp_count('aaa', '', 4), regexp_count('aaa', '', 5), regexp_count('aA', 'a', 1, 'i'), regexp_instr('żbcb', 'b'), regexp_instr('żbcb', 'b', 1, 2, 1), regexp_instr('abc', '(b)', 1, 1, 1, '', 2), regexp_substr('a1b22', '\d+', 1, 2), regexp_substr('abc', 'a(B)', 1, 1, 'i', 1)
SELECT regexp_count('a', 'a', 0)
