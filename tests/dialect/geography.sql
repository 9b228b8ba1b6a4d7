-- Readers and casts
SELECT ST_AsEWKT(ST_GeogFromText('POINT(1 2)')) AS a, ST_AsEWKT(ST_GeographyFromText('SRID=4269;POINT(190 2)')) AS b, ST_GeogFromText(NULL) IS NULL AS c
SELECT ST_AsEWKT(ST_GeogFromWKB(ST_AsBinary(ST_Point(1, 2)))) AS a, ST_AsEWKT(ST_GeogFromWKB(ST_AsEWKB(ST_Point(190, 2, 4269)))) AS b
SELECT ST_GeogFromText('SRID=3857;POINT(1 2)')
SELECT ST_AsText('MULTIPOINT(190 10,10 100,-190 -100,540 270,360 180,-180 -90,-540 360)'::geography) AS a, ST_AsText(ST_Point(190, 100)::geography) AS b
-- Buffers in UTM, around the poles, in a Lambert zone and in Mercator
SELECT ST_Normalize(ST_Buffer('POINT(11.58 48.14)'::geography, 1000)::geometry) AS a, ST_Normalize(ST_Buffer('POINT(-70 -33)'::geography, 100000, 2)::geometry) AS b
SELECT ST_Normalize(ST_Buffer(ST_Point(x, 48)::geography, 50000, 1)::geometry) AS a FROM generate_series(-180, 180, 6) x ORDER BY x
SELECT ST_Normalize(ST_Buffer('POINT(15 80)'::geography, 5000, 2)::geometry) AS a, ST_Normalize(ST_Buffer('POINT(15 -80)'::geography, 5000, 2)::geometry) AS b
-- postgres 18: SELECT ST_Normalize(ST_Buffer('LINESTRING(5 45,20 50)'::geography, 10000, 'endcap=flat')::geometry) AS a
SELECT ST_Normalize(ST_Buffer('LINESTRING(-60 10,60 50)'::geography, 10000, 'endcap=square')::geometry) AS a
-- postgres 18: SELECT ST_AsText(ST_Buffer('POINT EMPTY'::geography, 1)) AS a, ST_AsEWKT(ST_Buffer('SRID=4269;POINT(1 1)'::geography, -1)) AS b
SELECT ST_Buffer('POINT(1 1)'::geography, 3e7)
-- Intersection
SELECT ST_Intersection('LINESTRING(0 0,2 2)'::geography, 'LINESTRING(0 2,2 0)'::geography)::geometry AS a
SELECT round(ST_Area(ST_Intersection('POLYGON((179 -1,-179 -1,-179 1,179 1,179 -1))'::geography, 'POLYGON((179.5 0,-178 0,-178 2,179.5 0))'::geography)) / 1e3) AS a
-- postgres 18: SELECT ST_AsText(ST_Intersection('POINT EMPTY'::geography, 'POLYGON EMPTY'::geography)) AS a, ST_AsText(ST_Intersection('POINT(1 1)'::geography, 'POLYGON EMPTY'::geography)) AS b
-- Covers
SELECT ST_Covers('POLYGON((0 0,4 0,4 4,2 1,0 4,0 0))'::geography, g::geography) AS a FROM unnest(ARRAY['LINESTRING(1 0.5,3 0.5)', 'LINESTRING(0.5 2,3.5 2)', 'LINESTRING(1 1,9 1)', 'MULTIPOINT(1 1,0 0)', 'POLYGON((1 0.2,3 0.2,2 0.8,1 0.2))', 'POLYGON EMPTY']) WITH ORDINALITY t(g, i) ORDER BY i
SELECT ST_CoveredBy('LINESTRING(1 0,2 0)'::geography, 'LINESTRING(0 0,4 0)'::geography) AS a, ST_Covers('MULTIPOINT(1 1,0 0)'::geography, 'MULTIPOINT(1 1,0 0)'::geography) AS b
-- refused: SELECT ST_Covers(g, g) FROM (SELECT 'POLYGON((0 0,4 0,4 4,0 0))'::geography AS g) t
-- Geocentric boxes
SELECT 'LINESTRING(-60 50,60 50)'::geography && 'POINT(0 60)'::geography AS a, 'LINESTRING(179 0,-179 1)'::geography && 'POINT(0 0.5)'::geography AS b, 'POLYGON((0 80,120 80,-120 80,0 80))'::geography && 'POINT(0 90)'::geography AS c, 'POINT EMPTY'::geography && 'POINT EMPTY'::geography AS d
-- Centroid
SELECT ST_Centroid(g::geography)::geometry AS a FROM unnest(ARRAY['POINT Z (1 2 3)', 'MULTIPOINT(1 2,20 30)', 'LINESTRING(0 0,40 0,40 30)', 'POLYGON((0 0,20 0,20 20,0 0),(10 2,15 2,15 5,10 2))', 'POINT EMPTY']) WITH ORDINALITY t(g, i) ORDER BY i
-- postgres 18: SELECT ST_Centroid('POLYGON((0 0,40 0,40 30,10 50,0 0))'::geography, false)::geometry AS a
SELECT ST_Centroid('GEOMETRYCOLLECTION(POINT(1 2))'::geography)
-- Directions
-- postgres 18: SELECT ST_Azimuth('POINT(0 0)'::geography, 'POINT(-1 1)'::geography) AS a, ST_Azimuth('POINT(0 0)'::geography, 'POINT(0 0)'::geography) AS b
-- postgres 18: SELECT ST_Project('POINT ZM (0 0 1 2)'::geography, -1000, 1)::geometry AS a, ST_Project('POINT(179 0)'::geography, 1e6, 100)::geometry AS b, ST_Project('POINT(1 0)'::geography, 1000, NULL::float8)::geometry AS c
-- postgres 18: SELECT ST_Project('POINT(0 0)'::geography, 'POINT(10 40)'::geography, 1e6)::geometry AS a
SELECT ST_Project('POINT(0 0)'::geography, 3e7, 1)
-- Lines
SELECT ST_Segmentize('LINESTRING ZM (0 0 0 0,0 0 1 1,3 4 8 16,3 4 8 16)'::geography, 200000)::geometry AS a
SELECT ST_Segmentize('LINESTRING(0 0,1 0)'::geography, 0)
-- postgres 18: SELECT ST_ClosestPoint('LINESTRING(0 5,3 3)'::geography, 'POINT(2 2)'::geography)::geometry AS a, ST_ShortestLine('POLYGON((0 0,4 0,4 4,0 0))'::geography, 'POINT(3 1)'::geography)::geometry AS b, ST_ClosestPoint('POINT EMPTY'::geography, 'POINT(3 1)'::geography) IS NULL AS c
-- postgres 18: SELECT ST_LineInterpolatePoint(g, 0.3, false)::geometry AS a, ST_LineInterpolatePoints(g, 0.25)::geometry AS b, ST_LineInterpolatePoints(g, 0.6)::geometry AS c, ST_LineLocatePoint(g, 'POINT(20 50)'::geography) AS d FROM (SELECT 'LINESTRING(0 0,10 40,50 50)'::geography AS g) t
-- postgres 18: SELECT ST_LineSubstring(g, 0.3, 0.8)::geometry AS a, ST_LineSubstring(g, 0.3, 0.3)::geometry AS b, ST_LineSubstring(g, 0, 1)::geometry AS c FROM (SELECT 'LINESTRING(0 0,0 0,10 40,50 50)'::geography AS g) t
-- use_spheroid
SELECT ST_Length('LINESTRING(0 0,4 3)'::geography, s) AS a, ST_Perimeter('POLYGON((0 0,4 0,4 3,0 0))'::geography, s) AS b, ST_Distance('POINT(0 0)'::geography, 'POINT(0 1)'::geography, s) AS c, ST_DWithin('POINT(0 0)'::geography, 'POINT(0 1)'::geography, 111000, s) AS d FROM (VALUES (true), (false), (NULL)) t(s) ORDER BY s
-- postgres 18: SELECT ST_Area('POLYGON((0 0,1 0,1 1,0 0))'::geography, false) AS a, ST_Area('POLYGON((0 60,100 50,-120 40,0 60))'::geography, use_spheroid => false) AS b
SELECT ST_Distance(ST_Point(0, 0), ST_Point(0, 1), false) AS a
SELECT ST_Length(g) AS a, ST_Perimeter(g) AS b FROM (SELECT 'GEOMETRYCOLLECTION(LINESTRING(0 0,1 0),POLYGON((0 0,1 0,1 1,0 0)))'::geography AS g) t
-- A given sphere or spheroid
SELECT ST_DistanceSphere(ST_Point(0, 0), ST_Point(1, 0), 1000) AS a, ST_DistanceSpheroid('LINESTRING(0 5,3 3)'::geometry, ST_Point(1, 0), 'SPHEROID["WGS 84",6378137,298.257223563]') AS b
SELECT ST_LengthSpheroid('POLYGON((0 0,1 0,1 1,0 0))'::geometry, 'SPHEROID["a", 6378137, 300]') AS a, ST_Length2DSpheroid('LINESTRING Z (0 0 0,1 0 100000)'::geometry, 'SPHEROID("a",6378137,300)') AS b
SELECT ST_LengthSpheroid('LINESTRING(0 0,1 1)'::geometry, 'WGS 84')
-- Only for geometry
SELECT ST_Contains('POLYGON((0 0,4 0,4 4,0 0))'::geography, 'POINT(3 1)'::geography)
SELECT ST_ConvexHull('LINESTRING(0 0,1 1)'::geography)
SELECT ST_Union('POINT(0 0)'::geography, 'POINT(1 1)'::geography)
SELECT ST_LengthSpheroid('LINESTRING(0 0,1 1)'::geography, 'SPHEROID["a",6378137,300]')
-- A cast of a column brings it into range wherever that shows
SELECT n, ST_AsText(ST_Point(x, y)::geography) AS a, ST_X(ST_Point(x, y)::geography::geometry) AS b, ST_Point(x, y)::geography = 'POINT(-160 10)'::geography AS c FROM (VALUES (1, 200, 10), (2, -160, 10), (3, -190.1, 20), (4, 540, 5), (5, 10, 100), (6, 11, 48)) v(n, x, y) ORDER BY n
SELECT min(n) AS a, count(*) AS b FROM (SELECT n, ST_Point(x, y)::geography AS g FROM (VALUES (1, 200, 10), (2, -160, 10), (3, -190.1, 20), (4, 540, 5), (5, 10, 100), (6, 11, 48)) v(n, x, y)) t GROUP BY g ORDER BY a
SELECT n, ST_AsText(g) AS a FROM (SELECT n, geom::geography AS g FROM (SELECT n, ST_Point(x, y, 4326) AS geom FROM (VALUES (1, 200, 10), (2, -160.1, 10), (3, -520, 10.1), (4, 20, 10)) v(n, x, y)) p) t WHERE ST_DWithin(g, 'POINT(-160 10)'::geography, 50000) ORDER BY n
WITH t AS (SELECT n, geom::geography AS g FROM (SELECT n, ST_Point(x, y, 4326) AS geom FROM (VALUES (1, 200, 10), (2, -160.1, 10), (3, -520, 10.1), (4, 20, 10)) v(n, x, y)) p) SELECT a.n AS a, b.n AS b, round(ST_Distance(a.g, b.g)) AS c FROM t a JOIN t b ON ST_DWithin(a.g, b.g, 12000) ORDER BY 1, 2
SELECT n, ST_AsText(coalesce(geom, 'POINT(0 0)'::geography)) AS a FROM (SELECT n, ST_Point(x, y, 4326) AS geom FROM (VALUES (1, 200, 10), (2, -160.1, 10), (3, -520, 10.1), (4, 20, 10)) v(n, x, y)) p ORDER BY n
-- The name of the type
SELECT pg_typeof(g)::text AS a, pg_typeof(ST_Centroid(g))::text AS b, pg_typeof(g::geometry)::text AS c, pg_typeof(ARRAY[g])::text AS d FROM (SELECT ST_Point(1, 2)::geography AS g) t
