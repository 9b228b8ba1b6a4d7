-- Dates from text
SELECT t, t::date::text FROM (VALUES ('2024-01-31'), ('20240131'), ('990108'), ('Jan 8 1999'), ('January 8, 1999'), ('8 Jan 99'), ('08-Jan-1999'), ('1999-Jan-08'), ('Jan-08-99'), ('1/8/1999'), ('1/8/69'), ('12-01-08'), ('2024/01/31'), ('2024.01.31'), ('1999.008'), (' 2024-1-5 '), ('2024-01-31 24:00'), ('2024-01-31T23:00-05'), (NULL)) v(t)
SELECT t, t::date::text FROM (VALUES ('January 8, 99 BC'), ('4714-11-24 BC'), ('5874897-12-31'), ('epoch'), ('infinity'), ('-Infinity')) v(t)
SELECT '2023-02-29'::date
SELECT '31/1/2024'::date
SELECT '2024-01'::date
SELECT '0000-01-01'::date
SELECT '5874898-01-01'::date
SELECT ''::date
SELECT 'été'::date
-- refused: SELECT t::date > '2000-01-01' FROM (VALUES ('today')) v(t)

-- Times and timestamps from text
SELECT t, t::time::text FROM (VALUES ('10:20'), ('10:20:30.123456789'), ('1020'), ('102030.5'), ('10:20.5'), ('12:00 AM'), ('1:05pm'), ('24:00'), ('23:59:60'), ('10:20+03'), ('10:20 PST'), ('2024-01-31 10:20'), ('allballs'), (NULL)) v(t)
SELECT t, t::timestamp::text, t::timestamptz::text FROM (VALUES ('2024-01-31'), ('2024-01-31 10:20'), ('2024-01-31T10:20:30.5Z'), ('20240131T102030'), ('2024-01-31 10:20:30+05:30'), ('2024-01-31 10:20 -0800'), ('2024-01-31 10:20 +530'), ('2024-07-01 10:20 europe/paris'), ('2024-07-01 10:20 CET'), ('2024-01-31 10:00 GMT+3'), ('Wed Jan 31 10:00:00 2024 PST'), ('1/8/1999 4:05 PM'), ('2024-01-31 24:00'), ('2024-01-31 10:00:00.0000015'), ('0001-01-01 10:00 BC'), ('epoch'), ('infinity'), ('-infinity'), (NULL)) v(t)
SELECT '24:00:01'::time
SELECT '13:00 PM'::time
SELECT '2024-01-31 10'::timestamp
SELECT '2024-01-31 10:00 +16'::timestamptz
SELECT '2024-01-31 10:00 Mars/Olympus'::timestamptz
SELECT '300000-01-01'::timestamp

-- Intervals from text
SELECT t, t::interval::text FROM (VALUES ('1 year 2 months 3 days 4 hours 5 minutes 6.5 seconds'), ('1y 2mon 3d'), ('1h30m'), ('2 weeks ago'), ('@ 1 day, 2 hrs'), ('- 1 day'), ('1.55 years'), ('1.55 mons'), ('1.55 weeks'), ('-1.5 days 01:00'), ('.5 h'), ('1 decade 1 century 1 millennium'), ('2 ms 3 us'), ('0.0000015 s'), ('90'), ('1 day 2'), ('0'), (NULL)) v(t)
SELECT t, t::interval::text FROM (VALUES ('1-2'), ('1 2:03:04'), ('-1 2:03:04'), ('-1-2 +3 -4:05:06'), ('1 2 hours'), ('100:30'), ('1:2.5'), ('1 mon -1 day 1 sec'), ('-1 mon 1 day 1 sec'), ('P1Y2M'), ('P1.5Y2W-3DT1.5H'), ('PT1M30.5S'), ('P0001-02-03T04:05:06')) v(t)
SELECT '1 day 1 day'::interval
SELECT '1 2'::interval
SELECT '1:60'::interval
SELECT '1 fortnight'::interval
SELECT '3000000000 days'::interval
-- refused: SELECT '3000000 hours'::interval::text

-- Casts among the types
SELECT d::timestamp::text AS a, d::timestamptz::text AS b, isfinite(d) FROM (VALUES (date '2024-02-29'), ('infinity'), ('-infinity'), (NULL)) v(d)
SELECT t::date::text AS a, t::time::text AS b, t::timestamptz::text AS c, t::timestamptz::date::text AS d, t::timestamptz::time::text AS e, t::timestamptz::timestamp::text AS f, isfinite(t) FROM (VALUES (timestamp '1969-12-31 23:59:59.5'), ('infinity'), ('-infinity'), (NULL)) v(t)
SELECT time '10:20:30.5'::interval::text AS a, interval '-1 day -1 hour'::time::text AS b, interval '25 hours'::time::text AS c, isfinite(interval '1 day')
SELECT timestamp '1990-01-01 00:00:00.5'::timestamp(0)::text AS a, timestamptz '2010-01-01 00:00:00.125'::timestamptz(2)::text AS b, time '23:59:59.5'::time(0)::text AS c
SELECT date '300000-01-01'::timestamp

-- Operators
SELECT (d + 1)::text, (1 + d)::text, (d - 366)::text, (d + interval '1 mon')::text, (interval '1 h' + d)::text, (d - interval '1 year')::text, (d + time '10:20')::text, (time '24:00' + d)::text FROM (VALUES (date '2024-01-31'), ('2024-02-29'), ('infinity'), (NULL)) v(d)
SELECT (t + i)::text, (i + t)::text, (t - i)::text, (t::timestamptz + i)::text, (t::time + i)::text, (t::time - i)::text FROM (VALUES (timestamp '2024-01-31 23:30'), ('0001-01-15'), ('-infinity')) a(t), (VALUES (interval '1 mon 1 day'), ('-90 min'), ('13 mon -1 us'), (NULL)) b(i)
SELECT a::date - b::date, (a - b)::text, (a::timestamptz - b::timestamptz)::text, (a::time - b::time)::text, age(a, b)::text, age(b::timestamptz, a::timestamptz)::text FROM (VALUES (timestamp '2024-03-01', timestamp '2023-01-31 10:00'), ('1000-01-01', '2024-02-29 00:00:00.5'), ('2024-03-10', '2024-02-20')) v(a, b)
SELECT (i * f)::text, (f * i)::text, (i / f)::text, (-i)::text, (i + i)::text, (i - interval '1 day')::text FROM (VALUES (interval '1 mon 1 day 1 sec'), ('-5 mon 17 day 20 hours')) a(i), (VALUES (7::float8), (1.37), (-0.3), (NULL)) b(f)
SELECT justify_days(i)::text, justify_hours(i)::text, justify_interval(i)::text FROM (VALUES (interval '1 mon -1 hour'), ('1 mon -35 days 1 hour'), ('2 days -25 hours'), ('-65 days 50 hours'), ('-1 mon 29 days 24 hours')) v(i)
SELECT date 'infinity' - date '2024-01-01'
SELECT date '2024-01-01' + 2147483647
SELECT timestamp '2024-01-01' + interval '178000000 years'
SELECT interval '1 day' / 0
SELECT interval '1 day' * 1e300::float8
SELECT interval '1 day' * 'NaN'::float8

-- OVERLAPS
SELECT a, b, c, d, (a, b) OVERLAPS (c, d) FROM (VALUES (time '01:00'), ('03:00'), (NULL)) p(a), (VALUES (time '02:00'), ('03:00'), (NULL)) q(b), (VALUES (time '01:00'), ('02:00'), (NULL)) r(c), (VALUES (time '04:00'), (NULL)) s(d)
SELECT (date '2024-01-01', interval '1 mon') OVERLAPS (date '2024-02-01', interval '1 day') AS a, (timestamp '2024-01-01', timestamp '2024-02-02') OVERLAPS (timestamp '2024-02-01', interval '1 day') AS b, (timestamptz '2024-03-01', interval '-2 mon') OVERLAPS (timestamptz '2024-02-01', timestamptz 'infinity') AS c

-- extract and date_part
SELECT f, t::text, extract(epoch FROM t)::text, date_part(f, t), date_part(f, t::timestamptz), date_part(f, t::date) FROM (VALUES ('microseconds'), ('ms'), ('second'), ('minute'), ('HOUR'), ('day'), ('week'), ('month'), ('quarter'), ('year'), ('decade'), ('century'), ('millennium'), ('dow'), ('isodow'), ('doy'), ('isoyear'), ('julian'), ('epoch')) a(f), (VALUES (timestamp '2021-01-03 14:07:09.123456'), ('2000-12-31'), ('0101-01-01 BC')) b(t)
SELECT f, date_part(f, timestamp 'infinity')::text, date_part(f, date '-infinity')::text FROM (VALUES ('year'), ('month'), ('epoch'), ('dow')) v(f)
SELECT extract(year FROM t), extract(week FROM t), extract(second FROM t)::text, extract(milliseconds FROM t)::text, extract(julian FROM t)::text, extract(timezone FROM t), extract(epoch FROM t::date)::text, extract(julian FROM t::date), extract(epoch FROM t::time)::text, extract(hour FROM t::time) FROM (VALUES (timestamptz '2024-12-30 12:00:01.5'), ('1960-01-01'), ('2024-01-01 00:00:01'), (NULL)) v(t)
SELECT f, i::text, date_part(f, i), extract(epoch FROM i)::text, extract(hour FROM i) FROM (VALUES ('second'), ('minute'), ('hour'), ('day'), ('month'), ('year'), ('decade'), ('century'), ('epoch')) a(f), (VALUES (interval '125 years 5 mons 40 days 27:04:05.5'), ('-14 mons -00:01:01')) b(i)
SELECT extract(month FROM date 'infinity'), extract(quarter FROM interval '7 mons')
SELECT extract(hour FROM date '2024-01-01')
SELECT extract(day FROM time '10:00')
SELECT extract(timezone FROM timestamp '2024-01-01')
SELECT date_part('fortnight', timestamp '2024-01-01')

-- date_trunc and date_bin
SELECT f, date_trunc(f, t)::text, date_trunc(f, t::timestamptz)::text, date_trunc(f, t::timestamptz, 'Asia/Kolkata')::text FROM (VALUES ('milliseconds'), ('second'), ('minute'), ('hour'), ('day'), ('week'), ('month'), ('quarter'), ('year'), ('decade'), ('century'), ('millennium')) a(f), (VALUES (timestamp '2000-08-17 20:07:09.123456'), ('1969-12-31 23:59:59.9999')) b(t)
SELECT date_trunc('decade', timestamp '0012-01-01 BC')::text, date_trunc('century', timestamp '0150-01-01 BC')::text, date_trunc('day', timestamp 'infinity')::text, date_trunc('month', date '2024-02-29')::text, date_trunc('hour', timestamptz '2024-11-03 05:30Z', 'America/New_York')::text, date_trunc('day', timestamptz '2024-11-03 12:00Z', 'America/New_York')::text
SELECT f, date_trunc(f, interval '-17 mon 3 days 27:04:05.5')::text FROM (VALUES ('second'), ('hour'), ('day'), ('month'), ('quarter'), ('year'), ('decade')) v(f)
SELECT date_bin('15 min', t, '2001-01-01 00:02')::text, date_bin('7 days', t::timestamptz, '2001-01-01')::text FROM (VALUES (timestamp '2024-02-11 15:44:17'), ('1990-01-01 00:01'), ('infinity'), (NULL)) v(t)
SELECT date_trunc('week', interval '17 days')
SELECT date_trunc('dow', timestamp '2024-01-01')
SELECT date_bin('1 mon', timestamp '2024-01-01', '2001-01-01')
SELECT date_bin('0', timestamp '2024-01-01', '2001-01-01')

-- AT TIME ZONE, with a gap, an overlap and years after the tables of transitions
SELECT z, t::text, (t AT TIME ZONE z)::text, (t::timestamptz AT TIME ZONE z)::text FROM (VALUES ('America/New_York'), ('australia/SYDNEY'), ('UTC'), ('PST'), ('CET'), ('UTC+3'), ('-05:30'), ('Etc/GMT-2'), (NULL)) a(z), (VALUES (timestamp '2024-03-10 02:30'), ('2024-11-03 01:30'), ('2024-07-01'), ('2150-07-01'), ('2400-03-12 12:00'), ('1800-07-01'), ('infinity')) b(t)
SELECT (timestamp '2024-01-01' AT TIME ZONE interval '-08:00')::text, (timestamptz '2024-01-01' AT TIME ZONE interval '5.5 hours')::text, timezone('Asia/Tokyo', date '2024-01-01')::text
SELECT timestamp '2024-01-01' AT TIME ZONE 'Mars/Olympus'
SELECT timestamp '2024-01-01' AT TIME ZONE interval '1 day'

-- Constructors
SELECT make_date(2024, 2, 29)::text, make_date(-44, 3, 15)::text, make_time(8, 15, 23.5)::text, make_time(1, 1, 60)::text, make_timestamp(2024, 1, 31, 24, 0, 0)::text
SELECT make_timestamptz(2024, 7, 1, 8, 0, 0)::text, make_timestamptz(2024, 7, 1, 8, 0, 0, 'Europe/Paris')::text, make_timestamptz(2024, 7, 1, 8, 0, 0, '+3')::text
SELECT make_interval()::text, make_interval(1, 2, 3, 4, 5, 6, 7.5)::text, make_interval(days => -10, mins => 90)::text, make_interval(secs => 0.25)::text
SELECT to_timestamp(s)::text FROM (VALUES (1700000000.1234565::float8), (-1.5), ('Infinity'), (NULL)) v(s)
SELECT clock_timestamp() > timestamptz '2020-01-01'
SELECT make_date(2023, 2, 29)
SELECT make_date(0, 1, 1)
SELECT make_time(1, 1, 60.5)
SELECT to_timestamp(1e300::float8)

-- generate_series
SELECT t::text FROM generate_series(timestamp '2024-01-31', '2024-05-31', '1 month') t
SELECT t::text FROM generate_series(date '2024-01-03', date '2024-01-01', interval '-12 hours') t
SELECT count(*) FROM generate_series(timestamp '2024-01-02', '2024-01-01', '1 day')
SELECT count(*) FROM generate_series(timestamp '2024-01-01', NULL, '1 day')
SELECT count(*) FROM generate_series(timestamp '2024-01-01', '2024-01-02', '0 days')

-- to_char
SELECT to_char(t, 'HH HH12 HH24 MI SS MS US FF1 FF4 SSSS AM a.m.'), to_char(t, 'Y,YYY YYYY YYY YY Y IYYY IYY IY I BC b.c. CC J Q'), to_char(t, 'MONTH Month mon MM RM rm DAY Day Dy DDD IDDD DD D ID W WW IW'), to_char(t, 'TZ|TZH:TZM|OF'), to_char(t::timestamptz, 'TZ tz FMOF') FROM (VALUES (timestamp '2024-03-05 14:07:09.123456'), ('2021-01-01'), ('0044-08-15 12:00:00.003 BC'), ('infinity'), (NULL)) v(t)
SELECT f, to_char(date '2024-03-22', f) FROM (VALUES ('FMDay, FMMonth FMDDth'), ('DDTH MMth'), ('TMMonth|TMDay|'), ('YYYY-"Q"Q'), ('YYYY-MM-DD"T"HH24:MI:SS"Z"'), ('"a\"b" \"x\"'), ('yyyy Yyyy Dd'), ('FMHH12:FMMI FMMS'), ('DD % 100%'), ('YYYY年MM月'), (''), (NULL)) v(f)
SELECT to_char(i, 'YYYY YY MM DD DDD HH HH24 MI SS MS SSSS AM W WW Q CC RM FMHH24') FROM (VALUES (interval '14 mon 3 day 27:04:05.5'), ('-14 mon -3 day -07:04:05.5'), ('0'), ('1 year')) v(i)
SELECT to_char(time '14:05', 'HH12:MI am')
SELECT to_char(interval '1 day', 'Day')
-- refused: SELECT to_char(date '2024-03-22', '%Y-%m-%d')

-- to_date and to_timestamp
SELECT t, f, to_date(t, f)::text FROM (VALUES ('2024-1-5 junk', 'YYYY-MM-DD'), ('20240105', 'YYYYMMDD'), ('2024  01   05', 'YYYY/MM/DD'), ('2024', 'YYYY-MM-DD'), ('2024-00-00', 'YYYY-MM-DD'), ('05 jan 2024', 'DD Mon YYYY'), ('Friday, March 22nd 2024', 'Day, Month DDth YYYY'), ('2024 VIII', 'YYYY RM'), ('69', 'YY'), ('70', 'YY'), ('520', 'YYY'), ('24', 'YYYY'), ('21 05', 'CC YY'), ('21', 'CC'), ('44 BC', 'YYYY BC'), ('-44 01', 'YYYY MM'), ('2,024', 'Y,YYY'), ('', 'YYYY'), (NULL, 'YYYY')) v(t, f)
SELECT t, f, to_date(t, f)::text FROM (VALUES ('2021 10 3', 'IYYY IW ID'), ('2021 10', 'IYYY IDDD'), ('2024 10', 'YYYY WW'), ('2024 3 2', 'YYYY MM W'), ('2024366', 'YYYYDDD'), ('2460375', 'J'), ('2024 3', 'YYYY Q'), ('2024y1m', 'YYYY"y"MM"m"'), ('2024 1', 'YYYY"y"MM')) v(t, f)
SELECT t, f, to_timestamp(t, f)::text FROM (VALUES ('2024-01-05T10:11Z', 'YYYY-MM-DD"T"HH24:MI"Z"'), ('20240105101112', 'YYYYMMDDHH24MISS'), ('2024 12:11', 'YYYY HH:MI'), ('2024 3:11 pm', 'YYYY HH12:MI AM'), ('2024 3.5', 'YYYY SS.MS'), ('2024 3.000012', 'YYYY SS.US'), ('2024 3.126', 'YYYY SS.FF2'), ('2024 3700', 'YYYY SSSS'), ('2024 10 -03:30', 'YYYY HH24 TZH:TZM'), ('2024 10+03', 'YYYY HH24TZH'), ('2024/01', 'FXYYYY-MM')) v(t, f)
SELECT to_date('2023-02-29', 'YYYY-MM-DD')
SELECT to_date('20240105', 'YYYY-MM-DD')
SELECT to_date('2024/1/5', 'YYYYMMDD')
SELECT to_date('5 Jan 2024', 'DD Month YYYY')
SELECT to_date('2024 10', 'YYYY IW')
SELECT to_timestamp('2024 13:11', 'YYYY HH:MI')
SELECT to_timestamp('2024 3.123456', 'YYYY SS.MS')
