-- Box operators
SELECT a.id AS a, b.id AS b, a.g && b.g AS meets, a.g &&& b.g AS nd, a.g ~= b.g AS same, a.g <-> b.g AS distance, a.g <#> b.g AS box FROM (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL), (7, 'POINT EMPTY')) a(id, g), (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL), (7, 'POINT EMPTY')) b(id, g)
SELECT a.id AS a, b.id AS b, a.g ~ b.g AS contains, a.g @ b.g AS within, a.g << b.g AS l, a.g >> b.g AS r, a.g &< b.g AS ol, a.g &> b.g AS "or" FROM (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL)) a(id, g), (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL)) b(id, g)
SELECT a.id AS a, b.id AS b, a.g <<| b.g AS below, a.g |>> b.g AS above, a.g &<| b.g AS ob, a.g |&> b.g AS oa FROM (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL)) a(id, g), (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL)) b(id, g)
SELECT a.id AS a, b.id AS b FROM (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL), (7, 'POINT EMPTY')) a(id, g) FULL JOIN (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL), (7, 'POINT EMPTY')) b(id, g) ON a.id % 2 = b.id % 2 AND a.g && b.g
SELECT a.id AS a, b.id AS b FROM (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL), (7, 'POINT EMPTY')) a(id, g) JOIN (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL), (7, 'POINT EMPTY')) b(id, g) ON a.g && b.g AND ST_Intersects(a.g, b.g)
SELECT a.id AS a, b.id AS b FROM (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL), (7, 'POINT EMPTY')) a(id, g) JOIN (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL), (7, 'POINT EMPTY')) b(id, g) ON a.g ~= b.g
SELECT id FROM (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL), (7, 'POINT EMPTY')) t(id, g) WHERE g && 'POINT(1 1)'
SELECT id FROM (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL), (7, 'POINT EMPTY')) t(id, g) WHERE NOT g && ST_MakeEnvelope(2, 3, 4, 4)
SELECT 'POINT(1 1 5)'::geometry &&& 'POINT(1 1)' AS a, 'POINT(1 1 5)'::geometry &&& 'POINT(1 1 6)' AS b, 'POINTM(1 1 5)'::geometry &&& 'POINT(1 1 6)' AS c, 'POINTM(1 1 5)'::geometry &&& 'POINT(1 1 5 6)' AS d
SELECT 'POINT(1e300 1)'::geometry && 'POINT(1e200 1)' AS a, 'POINT(0.1 0.1)'::geometry ~= 'POINT(0.1000000001 0.1)' AS b, 'POINT(1 1)'::geometry && NULL AS c
SELECT 'POINT(1 1)'::geography <-> 'POINT(2 2)' AS a, 'POINT(1 1)'::geography <-> 'POINT(2 2)'::geometry AS b, 'POINT EMPTY'::geography <-> 'POINT(2 2)' AS c
SELECT 'POINT(1 1)'::geometry && 1
SELECT 'POINT(1 1)'::geography && 'POINT(1 1)'::geography
-- Nearest rows
SELECT id FROM (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL), (7, 'POINT EMPTY')) t(id, g) ORDER BY g <-> 'POINT(-3 8)' LIMIT 1
SELECT h.id AS home, n.* FROM (VALUES (1, 1, 'POINT(0 0)'::geometry), (2, 2, 'POINT(5 0)'), (3, 1, NULL), (4, 9, 'POINT EMPTY')) h(id, kind, geom) CROSS JOIN LATERAL (SELECT s.geom <-> h.geom AS d FROM (VALUES (1, 1, 'POINT(1 0)'::geometry), (2, 1, 'POINT(0 1)'), (3, 2, 'LINESTRING(4 -1,4 1)'), (4, 2, NULL), (5, 1, 'POINT EMPTY'), (6, 1, 'POINT(9 9)')) s(id, kind, geom) ORDER BY 1 LIMIT 5) n
SELECT h.id AS home, n.* FROM (VALUES (1, 1, 'POINT(0 0)'::geometry), (2, 2, 'POINT(5 0)'), (3, 1, NULL), (4, 9, 'POINT EMPTY')) h(id, kind, geom) CROSS JOIN LATERAL (SELECT s.id FROM (VALUES (1, 1, 'POINT(1 0)'::geometry), (2, 1, 'POINT(0 1)'), (3, 2, 'LINESTRING(4 -1,4 1)'), (4, 2, NULL), (5, 1, 'POINT EMPTY'), (6, 1, 'POINT(9 9)')) s(id, kind, geom) ORDER BY s.geom <-> h.geom, s.id DESC LIMIT 1) n
SELECT h.id AS home, n.* FROM (VALUES (1, 1, 'POINT(0 0)'::geometry), (2, 2, 'POINT(5 0)'), (3, 1, NULL), (4, 9, 'POINT EMPTY')) h(id, kind, geom) CROSS JOIN LATERAL (SELECT s.id FROM (VALUES (1, 1, 'POINT(1 0)'::geometry), (2, 1, 'POINT(0 1)'), (3, 2, 'LINESTRING(4 -1,4 1)'), (4, 2, NULL), (5, 1, 'POINT EMPTY'), (6, 1, 'POINT(9 9)')) s(id, kind, geom) WHERE s.id <> h.id ORDER BY ST_Distance(s.geom, h.geom), s.id OFFSET 1 LIMIT 3) n
SELECT h.id AS home, n.* FROM (VALUES (1, 1, 'POINT(0 0)'::geometry), (2, 2, 'POINT(5 0)'), (3, 1, NULL), (4, 9, 'POINT EMPTY')) h(id, kind, geom) LEFT JOIN LATERAL (SELECT s.id, h.id AS own, 1 AS one FROM (VALUES (1, 1, 'POINT(1 0)'::geometry), (2, 1, 'POINT(0 1)'), (3, 2, 'LINESTRING(4 -1,4 1)'), (4, 2, NULL), (5, 1, 'POINT EMPTY'), (6, 1, 'POINT(9 9)')) s(id, kind, geom) WHERE s.kind = h.kind AND s.id > 1 ORDER BY s.geom <-> h.geom, s.id LIMIT 2) n ON true
SELECT h.id AS home, n.* FROM (VALUES (1, 1, 'POINT(0 0)'::geometry), (2, 2, 'POINT(5 0)'), (3, 1, NULL), (4, 9, 'POINT EMPTY')) h(id, kind, geom) LEFT JOIN LATERAL (SELECT s.id, s.kind FROM (VALUES (1, 1, 'POINT(1 0)'::geometry), (2, 1, 'POINT(0 1)'), (3, 2, 'LINESTRING(4 -1,4 1)'), (4, 2, NULL), (5, 1, 'POINT EMPTY'), (6, 1, 'POINT(9 9)')) s(id, kind, geom) ORDER BY s.geom <-> h.geom, s.id LIMIT 2) n ON n.kind = h.kind
SELECT h.id AS home, n.* FROM (VALUES (1, 1, 'POINT(0 0)'::geometry), (2, 2, 'POINT(5 0)'), (3, 1, NULL), (4, 9, 'POINT EMPTY')) h(id, kind, geom) LEFT JOIN LATERAL (SELECT s.id FROM (VALUES (1, 1, 'POINT(1 0)'::geometry), (2, 1, 'POINT(0 1)'), (3, 2, 'LINESTRING(4 -1,4 1)'), (4, 2, NULL), (5, 1, 'POINT EMPTY'), (6, 1, 'POINT(9 9)')) s(id, kind, geom) WHERE ST_DWithin(s.geom, h.geom, 1) ORDER BY s.geom <-> h.geom, s.id LIMIT 1) n ON true
SELECT h.id AS home, n.* FROM (VALUES (1, 1, 'POINT(0 0)'::geometry), (2, 2, 'POINT(5 0)'), (3, 1, NULL), (4, 9, 'POINT EMPTY')) h(id, kind, geom) CROSS JOIN LATERAL (SELECT s.id FROM (VALUES (1, 1, 'POINT(1 0)'::geometry), (2, 1, 'POINT(0 1)'), (3, 2, 'LINESTRING(4 -1,4 1)'), (4, 2, NULL), (5, 1, 'POINT EMPTY'), (6, 1, 'POINT(9 9)')) s(id, kind, geom) WHERE s.geom && ST_Expand(h.geom, 4) ORDER BY s.geom <-> h.geom, s.id LIMIT 2) n
SELECT h.id AS home, n.* FROM (VALUES (1, 1, 'POINT(0 0)'::geometry), (2, 2, 'POINT(5 0)'), (3, 1, NULL), (4, 9, 'POINT EMPTY')) h(id, kind, geom) CROSS JOIN LATERAL (SELECT s.id FROM (VALUES (1, 1, 'POINT(1 0)'::geometry), (2, 1, 'POINT(0 1)'), (3, 2, 'LINESTRING(4 -1,4 1)'), (4, 2, NULL), (5, 1, 'POINT EMPTY'), (6, 1, 'POINT(9 9)')) s(id, kind, geom) ORDER BY s.geom <-> h.geom DESC, s.id LIMIT 3) n
SELECT h.id AS home, n.* FROM (VALUES (1, 1, 'POINT(0 0)'::geometry), (2, 2, 'POINT(5 0)'), (3, 1, NULL), (4, 9, 'POINT EMPTY')) h(id, kind, geom) CROSS JOIN LATERAL (SELECT s.id FROM (VALUES (1, 1, 'POINT(1 0)'::geometry), (2, 1, 'POINT(0 1)'), (3, 2, 'LINESTRING(4 -1,4 1)'), (4, 2, NULL), (5, 1, 'POINT EMPTY'), (6, 1, 'POINT(9 9)')) s(id, kind, geom) ORDER BY s.geom <-> h.geom LIMIT 0) n
-- Casts
SELECT 'SRID=4326;POINT(1 2)'::geometry::text AS a, 'POINT Z (1 2 3)'::geometry::text AS b, 'POINT(1 2)'::geography::text AS c, NULL::geometry::text AS d, ST_SRID('SRID=4326;POINT(1 2)'::geometry::text::geometry) AS e
SELECT 'SRID=4326;POINT(1 2)'::geometry::bytea AS a, 'POINT(1 2)'::geography::bytea AS b, ST_AsBinary('SRID=4326;POINT(1 2)'::geometry) AS c, length('SRID=4326;POINT(1 2)'::geometry::bytea) AS d, ST_AsHEXEWKB('SRID=4326;POINT(1 2)'::geometry) AS e
SELECT 'SRID=4326;POINT(1 2)'::geometry::json::text AS a, 'POINT(1.123456789012345678 1)'::geometry::json::text AS b, to_json('POINT(1 1)'::geography)::text AS c
SELECT ST_Length(geography('LINESTRING(0 0,1 1)'::geometry)) AS a, ST_SRID(geometry('POINT(1 2)'::geography)) AS b, ST_Length('LINESTRING(0 0,1 1)'::geography, true) AS c
SELECT 'SRID=4326;POINT(1 2)'::geometry::int
-- Web Mercator beyond the edge of web maps
SELECT round(ST_X(p)) AS x, round(ST_Y(p)) AS y FROM (SELECT ST_Transform(ST_Point(lon, lat, 4326), 3857) AS p FROM (VALUES (180, -85.5), (10, -90), (190, 88)) t(lon, lat)) s
-- Quoted numbers and booleans
SELECT ST_AsText(ST_MakePoint('1', '2.5')) AS a, ST_AsText('POINT(1.234 1)'::geometry, '1') AS b, ST_SRID(ST_SetSRID('POINT(1 1)'::geometry, '4326')) AS c, ST_Distance('POINT(0 0)'::geography, 'POINT(1 1)'::geography, 'f') AS d
SELECT ST_MakePoint('one', '2')
-- The CRS of geometry in arrays
SELECT ST_SRID((ARRAY['SRID=4326;POINT(1 2)'::geometry] || ARRAY['SRID=4326;POINT(1 2)'::geometry])[2]) AS a, ST_SRID((array_append(ARRAY['SRID=4326;POINT(1 2)'::geometry], 'SRID=4326;POINT(1 2)'::geometry))[2]) AS b, ST_SRID(((ARRAY['SRID=4326;POINT(1 2)'::geometry])[1:1])[1]) AS c, ST_SRID((array_fill('SRID=4326;POINT(1 2)'::geometry, ARRAY[2]))[2]) AS d
SELECT ST_AsEWKT(g) FROM unnest(ARRAY['SRID=4326;POINT(1 2)'::geometry]) g
-- Named arguments
SELECT ST_AsEWKT(ST_Point(1, 2, srid => 4326)) AS a, ST_AsGeoJSON(ST_Point(1.23456, 2), maxdecimaldigits => 2) AS b, ST_GeoHash(maxchars := 3, geom := 'SRID=4326;POINT(1 2)'::geometry) AS c, ST_AsText(ST_PointZ(zcoordinate => 3, xcoordinate => 1, ycoordinate => 2)) AS d
SELECT ST_DWithin('POINT(0 0)'::geography, 'POINT(0 1)'::geography, tolerance => 111000, use_spheroid => false) AS a, ST_Contains(geom2 => ST_Point(1, 1), geom1 => ST_MakeEnvelope(0, 0, 2, 2)) AS b
SELECT id, ST_ClusterDBSCAN(g, minpoints := 2, eps := 0.5) OVER () IS NULL AS is_noise FROM (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL)) t(id, g)
SELECT ST_Point(1, 2, crs => 4326)
SELECT ST_Point(1, 2, 4326, srid => 4326)
-- Sets of rows
SELECT path::text, ST_AsEWKT(geom) FROM ST_Dump('SRID=3857;GEOMETRYCOLLECTION(POINT EMPTY,MULTIPOINT EMPTY,MULTILINESTRING((0 0,1 1,1 1)),POINT(2 2),POLYGON((0 0,9 0,9 9,0 0),(2 1,3 1,3 2,2 1)))'::geometry)
SELECT path::text, ST_AsEWKT(geom) FROM ST_DumpPoints('SRID=3857;GEOMETRYCOLLECTION(POINT EMPTY,MULTIPOINT EMPTY,MULTILINESTRING((0 0,1 1,1 1)),POINT(2 2),POLYGON((0 0,9 0,9 9,0 0),(2 1,3 1,3 2,2 1)))'::geometry)
SELECT path::text, ST_AsEWKT(geom) FROM ST_DumpSegments('MULTIPOLYGON(((0 0,9 0,9 9,0 0),(2 1,3 1,3 2,2 1)))'::geometry)
SELECT path[1], ST_AsText(geom) FROM ST_DumpRings('POLYGON((0 0,9 0,9 9,0 0),(2 1,3 1,3 2,2 1))'::geometry)
SELECT ST_SRID((ST_Dump('SRID=3857;GEOMETRYCOLLECTION(POINT EMPTY,MULTIPOINT EMPTY,MULTILINESTRING((0 0,1 1,1 1)),POINT(2 2),POLYGON((0 0,9 0,9 9,0 0),(2 1,3 1,3 2,2 1)))'::geometry)).geom)
SELECT id, d.path::text, ST_AsText(d.geom) FROM (VALUES (1, 'POINT(1 1)'::geometry), (2, 'POINT(1.00000001 1)'), (3, 'LINESTRING(0 0,2 3)'), (4, 'POLYGON((2 3,5 3,5 6,2 3))'), (5, 'POINT(-4 9)'), (6, NULL), (7, 'POINT EMPTY')) t(id, g) LEFT JOIN LATERAL ST_Dump(g) d ON true
SELECT * FROM ST_DumpRings('MULTIPOLYGON EMPTY'::geometry)

-- An aggregate over a moving frame.
SELECT x, ST_AsText(ST_MakeLine(ST_Point(x, 0)) OVER (ORDER BY x ROWS 1 PRECEDING)) FROM generate_series(1, 3) x

-- The least distance to the outer row.
WITH p(id, g) AS (VALUES (1, 'POINT(0 0)'::geometry), (2, 'POINT(3 4)'), (3, 'POINT EMPTY'), (4, NULL), (5, 'LINESTRING(3 5, 9 9)')) SELECT id, (SELECT min(ST_Distance(a.g, b.g)) FROM p b WHERE b.id <> a.id) AS d, (SELECT coalesce(round(min(ST_Distance(b.g, a.g))), -1) FROM p b WHERE b.id > a.id) AS e FROM p a

-- Containment without the boundary.
SELECT g, ST_ContainsProperly(ST_MakeEnvelope(0, 0, 4, 4), g), ST_ContainsProperly(g, g) FROM (VALUES ('POINT(1 1)'::geometry), ('POINT(0 1)'), ('LINESTRING(1 1,2 2)'), ('LINESTRING(0 0,2 2)'), ('POLYGON((1 1,2 1,2 2,1 1))'), ('POINT EMPTY'), (NULL)) t(g)
-- The order of geometry with one centre, of geography, and of what holds them
SELECT w FROM unnest(ARRAY['POINT Z(1 1 0)', 'POINT M(1 1 1)', 'MULTIPOINT(1 1)', 'POINT(1 1)', 'POINT Z EMPTY', 'LINESTRING EMPTY', 'LINESTRING(2 2,0 0)', 'LINESTRING(0 0,1 1,2 2)', 'POLYGON((2 0,2 2,0 0,2 0),(1 1,1 1,1 1,1 1))', 'POLYGON((0 0,2 0,2 2,0 0),(1 1,1 1,1 1,1 1,1 1))']) w ORDER BY w::geometry
SELECT i FROM generate_series(1, 40) i ORDER BY ST_Point(i * 37 % 360 - 180, i * 13 % 170 - 85)::geography
SELECT i FROM generate_series(1, 4) i ORDER BY ARRAY[ST_Point(i, 2)]
SELECT i FROM generate_series(1, 4) i ORDER BY ROW(1, ST_Point(i, 2))
SELECT i, ST_AsText(greatest(ST_Point(i, 2), NULL, ST_Point(3, 2))) AS a, ST_AsText(least(ST_Point(i, 2), ST_Point(3, 2))) AS b, ST_Point(i, 2)::box2d < ST_Point(3, 2)::box2d AS c FROM generate_series(1, 4) i ORDER BY i
SELECT ST_AsText(ST_MakeLine(DISTINCT ST_Point(i % 5, 2) ORDER BY ST_Point(i % 5, 2))) AS a FROM generate_series(1, 9) i
-- refused: SELECT array_agg(DISTINCT ST_Point(i, 2) ORDER BY ST_Point(i, 2)) FROM generate_series(1, 4) i
-- Each branch has its own SRID
SELECT i, ST_SRID(CASE i WHEN 1 THEN ST_Point(1, 2, 4326) WHEN 2 THEN ST_Point(1, 2, 3857) WHEN 3 THEN ST_Point(1, 2) END) AS a FROM generate_series(1, 4) i ORDER BY i
