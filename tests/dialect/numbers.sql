-- Literals and text forms of numeric
SELECT 1.50::text, (-0.0)::text, 1e3::text, 1.5e-3::text, .5::text, 5.::text, 1e40::text, 0e-3::text
SELECT x::numeric::text FROM (VALUES (' 1.50 '), ('+2'), ('-.5'), ('1E+2'), ('1e-50'), ('NaN'), ('inf'), ('-Infinity'), ('00012.0'), (NULL)) t(x)
SELECT ''::numeric
SELECT '1.2.3'::numeric
SELECT '+nan'::numeric
SELECT '1e131072'::numeric::text
SELECT '1e-16384'::numeric::text
SELECT length('1e131071'::numeric::text), length('1e-16383'::numeric::text)
SELECT 1.005::numeric(5, 2), (-1.005)::numeric(5, 2), 1.5::numeric(3), 1::numeric(50, 10), '12.345'::numeric(4, 1), 1250::numeric(3, -2)::text
SELECT 99.995::numeric(4, 2)
SELECT 'Infinity'::numeric(4, 2)
-- refused: SELECT x::numeric(4, 2) FROM (VALUES ('NaN')) t(x)
-- refused: SELECT 1 / x FROM (VALUES (3e40)) t(x)

-- Casts between numbers
SELECT x::int2, x::int4, x::int8, x::float4, x::float8 FROM (VALUES (0.5), (1.5), (2.5), (-2.5), (1.9), (NULL)) t(x)
SELECT x::int2, x::int4, x::int8, x::float4, x::numeric::text FROM (VALUES (0.5::float8), (1.5), (2.5), (-2.5), (1.9), (NULL)) t(x)
SELECT x::int2, x::int4, x::int8, x::float8, x::numeric::text FROM (VALUES (0.5::float4), (1.5), (1.1), (NULL)) t(x)
SELECT x::int2, x::int4, x::float4, x::float8, x::numeric, x::text FROM (VALUES (-32768::int8), (7), (NULL)) t(x)
SELECT x::numeric::text FROM (VALUES (0.1::float8 + 0.2), (1e20), (1e-7), (1e-9), (100000000000000.5), (1234567.8901234567), ('NaN'), ('-inf'), ('-0')) t(x)
SELECT 1234567::float4::numeric::text, 9223372036854775807.4::int8, (-9223372036854775808)::float8::int8
SELECT 32767.5::int2
SELECT 2147483647.5::float8::int4
SELECT 9223372036854775807::float8::int8
SELECT 40000::int2
SELECT 'NaN'::float8::int4
SELECT 'NaN'::numeric::int4
SELECT 1e300::float8::float4
SELECT 1e-50::float8::float4
SELECT 1e400::float8

-- Numbers and booleans from and to text
SELECT ' 12 '::int2, '+12'::int4, '-9223372036854775808'::int8, ' 1e3 '::float8, '.5'::float4, '-inf'::float8::text, 'nan'::float4::text
SELECT '1.5'::int4
SELECT '2147483648'::int4
SELECT '1e400'::float8
SELECT '1e-400'::float8
SELECT 'one'::float8
SELECT x::text FROM (VALUES (1e15::float8), (1e14), (0.0001), (0.00001), (123.456), (-0.00123), (100), (1e23), (2e23), (5e-324), (1125899906842624.25), ('-0'), ('inf')) t(x)
SELECT x::text FROM (VALUES (1e6::float4), (100000), (1234567), (0.1), (3e10), (2097152.25), ('NaN')) t(x)
SELECT x::bool, x::bool::text, x::bool::int4 FROM (VALUES ('t'), ('TRUE'), (' yes '), ('on'), ('1'), ('f'), ('N'), ('of'), ('0'), (NULL)) t(x)
SELECT 'o'::bool
SELECT 0::bool, (-3)::bool

-- Arithmetic of numeric
SELECT (a + b)::text, (a - b)::text, (a * b)::text, (a / b)::text, (a % b)::text, div(a, b)::text, mod(a, b)::text FROM (VALUES (1.50, 0.4), (-7, 2), (1e30, 3e-20), (0, 0.0001), (1, 30000.0), (NULL, 1)) t(a, b)
SELECT (a + b)::text, (a - b)::text, (a * b)::text, (a / b)::text, (a % b)::text FROM (VALUES ('inf'::numeric, 'inf'::numeric), ('-inf', 2), (5.0, 'inf'), (0, '-inf'), ('NaN', 0)) t(a, b)
SELECT 0.1 + 0.2, 1.5 * 2, 7 / 2.0, 1 / 3.0, 7.5 % 2, -(1.50), +1.50, @ -1.50, 99.9 + 0.1, 9223372036854775807 * 1.5
SELECT (99999999999999999999999999999999999999 + 1)::text, (1e40 * 1e40)::text, scale(1e-10000 * 1e-10000)
SELECT 1.0 / 0
SELECT 1.0 % 0
SELECT (1e131071 * 10)::text

-- Operators of floats and integers
SELECT a / b, a::float4 / b::float4, a ^ b, |/ a, ||/ a, @ b FROM (VALUES (8::float8, -2::float8), (0, 3), (NULL, 1)) t(a, b)
SELECT 1 / x FROM (VALUES (0::float8)) t(x)
SELECT 1e300::float8 / x FROM (VALUES (1e-300::float8)) t(x)
SELECT 12 & 10, 12 | 10, 12 # 10, ~12, 1 << 4, -8 >> 1, 1 << 32, 1 << -1, 1::int8 << 40, 1::int2 << 15, 1::int2 << 16, 12::int2 & 10::int2, ~1::int8, @ -3, 2 ^ 10

-- Rounding
SELECT round(x)::text, trunc(x)::text, ceil(x)::text, ceiling(x)::text, floor(x)::text, abs(x)::text, sign(x)::text FROM (VALUES (2.5), (-2.5), (-0.4), (9.99), (0), ('NaN'), ('-inf'), (NULL)) t(x)
SELECT round(x), trunc(x), ceil(x), ceiling(x), floor(x), abs(x), sign(x) FROM (VALUES (2.5::float8), (3.5), (-2.5), (0), (NULL)) t(x)
SELECT round(1234.5678, n)::text, trunc(-1234.5678, n)::text FROM (VALUES (2), (0), (-2), (6), (-5), (-2147483647), (NULL)) t(n)
SELECT round(9.995, 2), round(5, 2), round(5), round(1.5, 3)::text, round(1250, -2), round(pi()::numeric, 4), scale(round(1.5, 100000))
SELECT abs(-3::int2), abs(-3), abs(-3::int8), abs(-1.5::float4), mod(-7, 2), mod(7::int2, -2::int2), mod(-9223372036854775807 - 1, -1)
SELECT abs(-2147483647 - 1)
SELECT mod(1, 0)
SELECT scale(x), min_scale(x), trim_scale(x)::text FROM (VALUES (1.500), (100), (0.00), ('NaN'), (NULL)) t(x)

-- Number theory
SELECT gcd(12, -18), lcm(4, -6), gcd(0, 0), lcm(0, 0), gcd(12::int8, 18), lcm(4::int8, 6), gcd(1.50, 0.5)::text, lcm(1.50, 0.4)::text, factorial(0), factorial(40)::text
SELECT lcm(2147483647, 2147483646)
SELECT factorial(-1)
SELECT factorial(100000)
SELECT to_hex(255), to_hex(-1), to_hex(-1::int8)

-- Powers and logarithms
SELECT sqrt(x)::text, ln(x)::text, log(x)::text, log10(x)::text, log(2, x)::text FROM (VALUES (2.0), (1), (0.95), (1.0001), (0.00002), (1e40), (20000.0), ('inf'), ('NaN'), (NULL)) t(x)
SELECT exp(x)::text FROM (VALUES (0.0), (1), (-10.0), (100.0), (-100), (-7000), ('-inf')) t(x)
-- postgres 15: SELECT power(a, b)::text FROM (VALUES (2.0, 10.0), (2, -10), (2, 0.5), (-2, 3), (0, 0), (0, 0.5), (100.0, 2.5), (1.05, 360), (1.0000001, 20000000), (1.0000000001, 1e10), (-1, 10000000001), (0.5, 'inf'), ('-inf', 3), ('NaN', 0), (1, 'NaN')) t(a, b)
SELECT sqrt(2), cbrt(8), exp(1), ln(10), log(1000), log10(0.5::float8), power(2, 3), pow(2, 0.5), pow(2::float8, -1), 1.5 ^ 2
SELECT sqrt(-1)
SELECT sqrt(-1.0)
SELECT ln(0)
SELECT ln(-1.0)
SELECT log(1, 2.0)
SELECT exp(1000)
SELECT exp(-1000)
SELECT exp(6000.0)::text
SELECT power(0, -1)
SELECT power(-8.0, 0.5)
SELECT power(10.0, 200000)::text

-- Trigonometry
SELECT pi(), degrees(1), radians(180), atan2(1, -1), atan2d(1, 1), cot(0)::text, acosh(2), asinh(1e308), atanh(1)::text
SELECT sin(x), cos(x), tan(x), cot(x), asin(x), acos(x), atan(x), sinh(x), cosh(x), tanh(x), asinh(x), atanh(x) FROM (VALUES (0.3::float8), (-0.9), (NULL)) t(x)
SELECT sind(x), cosd(x), tand(x), cotd(x) FROM (VALUES (30::float8), (60), (135), (-200), (1000), (NULL)) t(x)
SELECT sind(30)::text, cosd(60)::text, tand(45)::text, cosd(90)::text, tand(90)::text, tand(180)::text, tand(270)::text, cotd(180)::text, asind(0.5)::text, acosd(-0.5)::text, atand(1)::text
SELECT asin(1.1)
SELECT acosd(2)
SELECT acosh(0)
SELECT sin('inf')

-- Buckets and sizes
SELECT width_bucket(x, 0, 10, 5), width_bucket(x, 10, 0, 5), width_bucket(x::float8, 0, 10, 5), width_bucket(x::float8, 10, 0, 5), width_bucket(x, ARRAY[0, 2.5, 10]), width_bucket(x::float8, ARRAY[0, 5]) FROM (VALUES (-1), (0), (2), (2.5), (10), (11), (NULL)) t(x)
SELECT width_bucket(1, 0, 10, 0)
SELECT width_bucket(1.0, 2, 2, 3)
SELECT width_bucket('NaN'::float8, 0, 1, 3)
SELECT pg_size_pretty(x), pg_size_pretty(x + 0.5) FROM (VALUES (0::int8), (10239), (10240), (10485247), (10485248), (-10752), (9223372036854775807), (NULL)) t(x)

-- to_char
SELECT to_char(x, f) FROM (VALUES (0), (0.5), (-0.5), (-0.001), (12), (-12.345), (1234.5), (NULL)) t(x), (VALUES ('999'), ('099'), ('9.99'), ('990.99'), ('.99'), ('FM999.99'), ('FM990.00'), ('FM999.09'), ('9,999'), ('9G999D99'), ('FM9,999.99'), ('0,999'), ('999 999'), ('99V99'), ('99V09'), ('')) u(f)
SELECT to_char(x, f) FROM (VALUES (0), (-0.5), (12), (-12.345), (1234.5)) t(x), (VALUES ('S999'), ('999S'), ('9S99'), ('999S.99'), ('FM9.9S'), ('MI999'), ('FM999MI'), ('PL999'), ('999PL'), ('SG999'), ('9SG99'), ('999.99PR'), ('FM999PR'), ('L999'), ('$999.99'), ('"a"999"b\"c"'), ('999%')) u(f)
SELECT to_char(x, '999th'), to_char(x, 'FM9999TH'), to_char(x, 'RN'), to_char(x, 'FMrn'), to_char(x, '9.99EEEE'), to_char(x::int8, '9EEEE') FROM (VALUES (0), (1), (2), (3), (11), (-4), (122), (3888), (4000)) t(x)
SELECT to_char(x, '990.99'), to_char(x, '9'), to_char(x, '9.9EEEE'), to_char(x, '9.99999999999999999999'), to_char(x, '9V9') FROM (VALUES (0.125::float8), (2.5), (-0.001), (9.99), (1e20), ('NaN'), ('-inf')) t(x)
SELECT to_char(123.456::float4, '999.99999'), to_char(9.99, '9.9EEEE'), to_char(-0.00123, '9.99EEEE'), to_char('NaN'::numeric, '999.9'), to_char(1.5, 'fm9d9" km"')
SELECT to_char(1, '9.9.9')
SELECT to_char(1, 'S9MI')
SELECT to_char(1, 'PR9')
SELECT to_char(1, '9V9.9')
SELECT to_char(1, 'FM9EEEE')

-- to_number
-- postgres 15: SELECT to_number(x, f)::text FROM (VALUES ('12,454.8-', '99G999D9S'), ('1234', '99'), ('1234.567', '9999.9'), ('$1,234.56', 'L9,999.99'), ('1234.56', '9,999.99'), ('1,234', '9999'), ('1,234', 'FM9,999'), ('-12', '99'), ('  12', '99'), ('<12>', '99PR'), ('12-', '99MI'), ('12-', '99'), ('1234', '99V99'), ('12th', '99th'), ('1234', '99 99'), ('.5', '9.9'), ('-5', 'SG9'), ('1', ''), (NULL, '9')) t(x, f)
SELECT to_number('abc', '999')
SELECT to_number('123.45', '99.99')

-- Constants overflow as columns do.
SELECT 2147483647 + 1
SELECT 1000 * 1000 * 1000 * 5
SELECT 9223372036854775807 + 1
SELECT x + 1 FROM (SELECT 2147483647 AS x) t
SELECT CASE WHEN n > 1 THEN 2147483647 + n - n ELSE 2 * 3 - 1 END FROM (VALUES (0), (1)) t(n)
SELECT CASE x WHEN 0.1 THEN 'numeric' WHEN '0.1' THEN 'real' END AS a FROM (VALUES (0.1::real)) t(x)
-- refused: SELECT B'101'::int

-- A function that picks one of its arguments keeps the sign of zero.
SELECT least(z, NULL, 1)::text, greatest(z, 0)::text, greatest(0, z)::text, nullif(z, 1)::text, greatest(z, 'NaN'), least('NaN', z::real)::text FROM (VALUES ('-0'::float8), (2), (NULL)) t(z)
