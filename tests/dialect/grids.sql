-- Square and hexagonal grids
SELECT * FROM ST_SquareGrid(1, 'SRID=3857;LINESTRING(-1 0,1 0.9999)'::geometry) ORDER BY i, j
SELECT i, j FROM ST_SquareGrid(0.1, ST_Point(0.3, 0.7)) ORDER BY i, j
SELECT count(*) FROM ST_SquareGrid(1, 'BOX(0 0,2 2)'::box2d)
SELECT * FROM ST_HexagonGrid(1, 'LINESTRING(-2 -1,1 1)'::geometry) ORDER BY i, j
SELECT i, j FROM ST_HexagonGrid(2 / sqrt(3), ST_MakeEnvelope(-1, -1, 1, 1)) ORDER BY i, j
SELECT count(*), sum(i), sum(j), min(ST_SRID(geom)) FROM ST_HexagonGrid(0.5, ST_MakeEnvelope(-125, 32, -114, 42, 4326))
SELECT n, count(*), sum(h.i), sum(h.j) FROM generate_series(1, 40) n, ST_HexagonGrid(0.7, ST_MakeEnvelope(-n / 4.0, n / 7.0, n / 3.0, n / 2.0)) h GROUP BY n ORDER BY n
SELECT (ST_SquareGrid(size => 2, bounds => ST_Point(1, 1))).*
SELECT count(*) FROM ST_HexagonGrid(0, ST_Point(0, 0))
SELECT count(*) FROM ST_SquareGrid(-1, ST_Point(0, 0))
SELECT count(*) FROM ST_SquareGrid(1, 'POINT EMPTY'::geometry)
SELECT count(*) FROM ST_SquareGrid(1, NULL::geometry)
-- refused: SELECT ST_SquareGrid(1, ST_MakeEnvelope(0, 0, 100000, 100000)) IS NULL LIMIT 1

-- One cell
SELECT ST_Square(2, 1, -1), ST_Square(-2, 1, 1), ST_AsEWKT(ST_Square(2, 1, -1, 'SRID=4326;POINT Z(1 1 1)'::geometry))
SELECT ST_Hexagon(1, 0, 0), ST_Hexagon(2, -1, -1, ST_Point(10, 10)), ST_Hexagon(size => 1, cell_i => 3, cell_j => 2)
SELECT ST_Square(1, 0, 0, 'POINT EMPTY'::geometry)
SELECT ST_Hexagon(1, 0, 0, 'MULTIPOINT(0 0)'::geometry)

-- Tiles
SELECT ST_TileEnvelope(0, 0, 0), ST_TileEnvelope(2, 1, 1), ST_TileEnvelope(31, 5, 5), ST_SRID(ST_TileEnvelope(17, 1234, 77777))
SELECT ST_AsEWKT(ST_TileEnvelope(3, 1, 1, ST_MakeEnvelope(-180, -90, 180, 90, 4326))), ST_SRID(ST_TileEnvelope(1, 1, 1, ST_MakeEnvelope(0, 0, 1, 1)))
SELECT ST_TileEnvelope(2, 1, 0, margin => 0.125), ST_TileEnvelope(2, 1, 1, margin => -0.5), ST_TileEnvelope(1, 0, 0, margin => 0.6)
-- postgres 18: SELECT ST_TileEnvelope(2, 0, 0, margin => 0.1), ST_TileEnvelope(2, 3, 3, margin => 0.1)
SELECT ST_TileEnvelope(NULL, 0, 0)
SELECT ST_TileEnvelope(32, 0, 0)
SELECT ST_TileEnvelope(1, 2, 0)
SELECT ST_TileEnvelope(1, 0, -1)
SELECT ST_TileEnvelope(1, 0, 0, margin => -0.6)
SELECT ST_TileEnvelope(1, 0, 0, ST_Point(0, 0))

-- K-means
SELECT min(n), count(*), sum(n) FROM (SELECT n, ST_ClusterKMeans(g, 7) OVER (ORDER BY n) AS c FROM (SELECT n, ST_Point(n * n * 7919 % 1009 / 10.0, n * n * n % 997 / 10.0) AS g FROM generate_series(1, 300) n) t) s GROUP BY c ORDER BY 1
SELECT min(n), count(*), sum(n) FROM (SELECT n, ST_ClusterKMeans(g, 1, max_radius => 20) OVER (ORDER BY n) AS c FROM (SELECT n, ST_Point(n * n * 7919 % 1009 / 10.0, n * n * n % 997 / 10.0) AS g FROM generate_series(1, 300) n) t) s GROUP BY c ORDER BY 1
SELECT min(n), count(*), sum(n) FROM (SELECT n, ST_ClusterKMeans(ST_MakePoint(ST_X(g), ST_Y(g), n % 50, 1 + n % 7), 5) OVER (ORDER BY n) AS c FROM (SELECT n, ST_Point(n * n * 7919 % 1009 / 10.0, n * n * n % 997 / 10.0) AS g FROM generate_series(1, 300) n) t) s GROUP BY c ORDER BY 1
SELECT n, ST_ClusterKMeans(g, 2) OVER (PARTITION BY n % 3 ORDER BY n) FROM (SELECT n, ST_Point(n * n * 7919 % 1009 / 10.0, n * n * n % 997 / 10.0) AS g FROM generate_series(1, 300) n) t ORDER BY n
SELECT n, ST_ClusterKMeans(g, 2) OVER w AS a, ST_ClusterKMeans(g, 8) OVER w AS b, ST_ClusterKMeans(g, 0) OVER w AS c, ST_ClusterKMeans(g, NULL) OVER w AS d, ST_ClusterKMeans(g, 1, 0) OVER w AS e FROM (VALUES (1, 'POINT(9 9)'::geometry), (2, 'POINT EMPTY'), (3, NULL), (4, 'POINT(0 0)'), (5, 'MULTIPOINT(9 9,8 8)'), (6, 'LINESTRING(0 0,1 1)'), (7, 'POINT(5 5)'), (8, 'GEOMETRYCOLLECTION(POINT(8 8.5))')) t(n, g) WINDOW w AS (ORDER BY n) ORDER BY n
SELECT n, ST_ClusterKMeans(g, 2) OVER (ORDER BY n) FROM (VALUES (0, 'POINT(0 0)'::geometry), (1, 'POLYGON((0 0,12 0,0 1,0 0))'::geometry), (2, 'POINT(10 0)'::geometry)) t(n, g) ORDER BY n
SELECT n, ST_ClusterKMeans(g, 2) OVER (ORDER BY n) FROM (VALUES (0, 'POINT(0 0)'::geometry), (1, 'POLYGON Z((0 0 0,12 0 0,0 1 0,0 0 0))'::geometry), (2, 'POINT(10 0)'::geometry)) t(n, g) ORDER BY n
SELECT n, ST_ClusterKMeans(g, 2) OVER (ORDER BY n) FROM (VALUES (0, 'POINT(1 1)'::geometry), (1, 'POINT(1 1)'::geometry), (2, 'POINT(1 1)'::geometry)) t(n, g) ORDER BY n
SELECT n, ST_ClusterKMeans(g, 2) OVER (ORDER BY n) FROM (VALUES (0, 'POINT EMPTY'::geometry), (1, 'POINT EMPTY'::geometry)) t(n, g) ORDER BY n
SELECT n, ST_ClusterKMeans(g, 2) OVER (ORDER BY n) FROM (VALUES (0, 'POINT M(0 0 0)'::geometry), (1, 'POINT M(1 1 1)'::geometry)) t(n, g) ORDER BY n
SELECT n, ST_ClusterKMeans(g, 2) OVER (ORDER BY n) FROM (VALUES (0, 'POINT(0 0)'::geometry)) t(n, g) ORDER BY n

-- Connected components
SELECT ST_AsText(c) FROM (SELECT unnest(ST_ClusterWithin(g, 0.5 ORDER BY n)) AS c FROM (VALUES (1, 'POINT(9 9)'::geometry), (2, 'POINT EMPTY'), (3, NULL), (4, 'POINT(0 0)'), (5, 'MULTIPOINT(9 9,8 8)'), (6, 'LINESTRING(0 0,1 1)'), (7, 'POINT(5 5)'), (8, 'GEOMETRYCOLLECTION(POINT(8 8.5))')) t(n, g)) s ORDER BY 1
SELECT ST_AsText(c) FROM (SELECT unnest(ST_ClusterIntersecting(g ORDER BY n)) AS c FROM (VALUES (1, 'POINT(9 9)'::geometry), (2, 'POINT EMPTY'), (3, NULL), (4, 'POINT(0 0)'), (5, 'MULTIPOINT(9 9,8 8)'), (6, 'LINESTRING(0 0,1 1)'), (7, 'POINT(5 5)'), (8, 'GEOMETRYCOLLECTION(POINT(8 8.5))')) t(n, g)) s ORDER BY 1
SELECT n % 2, array_length(ST_ClusterWithin(g, 5.05), 1), array_length(ST_ClusterIntersecting(ST_Expand(g, 2.02)), 1) FROM (SELECT n, ST_Point(n * n * 7919 % 1009 / 10.0, n * n * n % 997 / 10.0) AS g FROM generate_series(1, 300) n) t GROUP BY 1 ORDER BY 1
SELECT ST_ClusterWithin(g, 1) IS NULL AS a, ST_ClusterIntersecting(g) IS NULL AS b FROM (VALUES (NULL::geometry)) t(g)
SELECT ST_ClusterWithin(ARRAY[]::geometry[], 1) IS NULL AS a, ST_ClusterIntersecting(ARRAY[NULL::geometry]) IS NULL AS b
SELECT ST_AsEWKT(unnest(ST_ClusterWithin(ARRAY['SRID=4326;POINT Z(0 0 1)'::geometry, 'SRID=4326;POINT Z(0 1 9)'::geometry, 'SRID=4326;POINT M(5 5 5)'::geometry], 1))) ORDER BY 1
SELECT ST_AsText(unnest(ST_ClusterIntersecting(ARRAY['POINT Z(7 7 7)'::geometry, 'POINT M(5 5 5)'::geometry, 'POINT ZM(8 8 8 8)'::geometry, 'POINT Z EMPTY'::geometry]))) ORDER BY 1
SELECT array_length(ST_ClusterWithin(ARRAY['POINT(0 0)'::geometry, 'LINESTRING(9 9,8 8)'::geometry, 'POINT EMPTY'::geometry], 1e300), 1)
SELECT ST_ClusterWithin(ARRAY['POINT Z(0 0 1)'::geometry, 'POINT(0 0)'::geometry], 1)
SELECT ST_ClusterWithin(g, -1) FROM (VALUES (1, 'POINT(9 9)'::geometry), (2, 'POINT EMPTY'), (3, NULL), (4, 'POINT(0 0)'), (5, 'MULTIPOINT(9 9,8 8)'), (6, 'LINESTRING(0 0,1 1)'), (7, 'POINT(5 5)'), (8, 'GEOMETRYCOLLECTION(POINT(8 8.5))')) t(n, g)
-- postgres 18: SELECT min(n), count(*), sum(n) FROM (SELECT n, ST_ClusterWithinWin(g, 0.5) OVER () AS c FROM (VALUES (1, 'POINT(9 9)'::geometry), (2, 'POINT EMPTY'), (3, NULL), (4, 'POINT(0 0)'), (5, 'MULTIPOINT(9 9,8 8)'), (6, 'LINESTRING(0 0,1 1)'), (7, 'POINT(5 5)'), (8, 'GEOMETRYCOLLECTION(POINT(8 8.5))')) t(n, g)) s GROUP BY c ORDER BY 1
-- postgres 18: SELECT min(n), count(*), sum(n) FROM (SELECT n, ST_ClusterIntersectingWin(g) OVER () AS c FROM (VALUES (1, 'POINT(9 9)'::geometry), (2, 'POINT EMPTY'), (3, NULL), (4, 'POINT(0 0)'), (5, 'MULTIPOINT(9 9,8 8)'), (6, 'LINESTRING(0 0,1 1)'), (7, 'POINT(5 5)'), (8, 'GEOMETRYCOLLECTION(POINT(8 8.5))')) t(n, g)) s GROUP BY c ORDER BY 1
-- postgres 18: SELECT min(n), count(*), sum(n) FROM (SELECT n, ST_ClusterWithinWin(g, distance => 4.05) OVER () AS c FROM (SELECT n, ST_Point(n * n * 7919 % 1009 / 10.0, n * n * n % 997 / 10.0) AS g FROM generate_series(1, 300) n) t) s GROUP BY c ORDER BY 1

-- DBSCAN with an ordered window, a frame and constant expressions
SELECT min(n), count(*), sum(n) FROM (SELECT n, ST_ClusterDBSCAN(g, 8.1 / 2, 1 + 1) OVER (ORDER BY n DESC) AS c FROM (SELECT n, ST_Point(n * n * 7919 % 1009 / 10.0, n * n * n % 997 / 10.0) AS g FROM generate_series(1, 300) n) t) s GROUP BY c ORDER BY 1
SELECT min(n), count(*), sum(n) FROM (SELECT n, ST_ClusterDBSCAN(g, eps => sqrt(17.5), minpoints => 2) OVER (ORDER BY n ROWS 1 PRECEDING) AS c FROM (SELECT n, ST_Point(n * n * 7919 % 1009 / 10.0, n * n * n % 997 / 10.0) AS g FROM generate_series(1, 300) n) t) s GROUP BY c ORDER BY 1
-- refused: SELECT min(n), count(*), sum(n) FROM (SELECT n, ST_ClusterDBSCAN(g, (SELECT 0.5), 1) OVER () AS c FROM (VALUES (1, 'POINT(9 9)'::geometry), (2, 'POINT EMPTY'), (3, NULL), (4, 'POINT(0 0)'), (5, 'MULTIPOINT(9 9,8 8)'), (6, 'LINESTRING(0 0,1 1)'), (7, 'POINT(5 5)'), (8, 'GEOMETRYCOLLECTION(POINT(8 8.5))')) t(n, g)) s GROUP BY c ORDER BY 1
