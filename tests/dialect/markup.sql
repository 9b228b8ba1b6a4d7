-- GeoJSON
SELECT ST_AsGeoJSON(ST_SetSRID(g, 3857)) AS a, ST_AsGeoJSON(ST_SetSRID(g, 3857), 2, 0) AS b, ST_AsGeoJSON(ST_SetSRID(g, 4326), 2, 2) AS c, ST_AsGeoJSON(ST_SetSRID(g, 4326), options => 4) AS d, ST_AsGeoJSON(g::geography) AS e FROM (VALUES (1, 'POINT(1.256 2)'::geometry), (2, 'POINT(1 2 3)'), (3, 'LINESTRING M(1 2 3,4 5 6)'), (4, 'POLYGON((0 0,4 0,4 3,0 0),(2 1,3 1,3 2,2 1))'), (5, 'MULTIPOINT(1 2,3 4)'), (6, 'MULTILINESTRING Z((1 2 3,4 5 6),(0 0 0,1 1 1))'), (7, 'MULTIPOLYGON(((0 0,4 0,4 3,0 0)),((5 5,6 5,6 6,5 5)))'), (8, 'POINT EMPTY'), (9, NULL)) t(i, g) ORDER BY i
-- postgres 18: SELECT ST_AsGeoJSON(ST_SetSRID(g, 3857), 2, 5) AS a FROM (VALUES (1, 'POINT(1.256 2)'::geometry), (2, 'POINT(1 2 3)'), (3, 'LINESTRING M(1 2 3,4 5 6)'), (4, 'POLYGON((0 0,4 0,4 3,0 0),(2 1,3 1,3 2,2 1))'), (5, 'MULTIPOINT(1 2,3 4)'), (6, 'MULTILINESTRING Z((1 2 3,4 5 6),(0 0 0,1 1 1))'), (7, 'MULTIPOLYGON(((0 0,4 0,4 3,0 0)),((5 5,6 5,6 6,5 5)))'), (8, 'POINT EMPTY'), (9, NULL)) t(i, g) ORDER BY i
SELECT ST_AsGeoJSON('GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(1 2,3 4),POLYGON((0 0,4 0,4 3,0 0)))'::geometry, 1, 1) AS a, ST_AsGeoJSON('GEOMETRYCOLLECTION(POINT EMPTY)'::geometry) AS b
SELECT ST_GeomFromGeoJSON('{"type":"Point","coordinates":[1,2]}'::json) AS a, ST_GeomFromGeoJSON('{"type":"Point","coordinates":[1,2]}'::jsonb) AS b

-- A row as a feature
-- postgres 18: SELECT ST_AsGeoJSON(t.*) AS a, ST_AsGeoJSON(t.*, 'h', 1, true) AS b FROM (SELECT 1 AS id, ST_Point(1.26, 2, 3857) AS g, 'x"y' AS s, NULL::int AS n, 1.50 AS d, ARRAY[1, 2] AS r, '{"a":1}'::jsonb AS j, DATE '2020-01-02' AS day, ST_Point(1, 2, 4326) AS h) t
-- postgres 18: SELECT ST_AsGeoJSON(t.*, id_column => 'id') AS a, ST_AsGeoJSON(t, id_column => 'n') AS b FROM (SELECT 1 AS id, ST_Point(1.26, 2, 3857) AS g, 'x"y' AS s, NULL::int AS n, 1.50 AS d, ARRAY[1, 2] AS r, '{"a":1}'::jsonb AS j, DATE '2020-01-02' AS day, ST_Point(1, 2, 4326) AS h) t
SELECT ST_AsGeoJSON(t.*) AS a FROM (SELECT 'a' AS name, ST_Point(1, 2) AS geom) t
-- postgres 18: SELECT ST_AsGeoJSON(t.*) AS a FROM (SELECT NULL::geometry AS geom) t
SELECT ST_AsGeoJSON(t.*) AS a FROM (SELECT 1 AS n) t

-- KML
SELECT ST_AsKML(ST_SetSRID(g, 4326)) AS a, ST_AsKML(ST_SetSRID(g, 4326), 2, 'kml') AS b, ST_AsKML(g::geography) AS c FROM (VALUES (1, 'POINT(1.256 2)'::geometry), (2, 'POINT(1 2 3)'), (3, 'LINESTRING M(1 2 3,4 5 6)'), (4, 'POLYGON((0 0,4 0,4 3,0 0),(2 1,3 1,3 2,2 1))'), (5, 'MULTIPOINT(1 2,3 4)'), (6, 'MULTILINESTRING Z((1 2 3,4 5 6),(0 0 0,1 1 1))'), (7, 'MULTIPOLYGON(((0 0,4 0,4 3,0 0)),((5 5,6 5,6 6,5 5)))'), (8, 'POINT EMPTY'), (9, NULL)) t(i, g) ORDER BY i
SELECT ST_AsKML(ST_Point(1289000, 6130000, 3857), 6) AS a
SELECT ST_AsKML(ST_Point(1, 2)) AS a
-- refused: SELECT ST_AsKML(ST_Point(1, 2, 4326), 2, 'a><b') AS a
-- postgres 18: SELECT ST_AsEWKT(ST_GeomFromKML('<kml:Point><kml:coordinates> 1 , 2,3 </kml:coordinates></kml:Point>')) AS a
SELECT ST_AsEWKT(ST_GeomFromKML('<Polygon><outerBoundaryIs><LinearRing><coordinates>0,0 1,0 1,1 0,1</coordinates></LinearRing></outerBoundaryIs></Polygon>')) AS a
SELECT ST_AsEWKT(ST_GeomFromKML('<MultiGeometry><LineString><coordinates>1,2 3,4</coordinates></LineString><Point><coordinates>1,2,3</coordinates></Point><Point><coordinates>5,6</coordinates></Point></MultiGeometry>')) AS a
SELECT ST_AsEWKT(ST_GeomFromKML('<MultiGeometry/>')) AS a
SELECT ST_AsEWKT(ST_GeomFromKML('<LineString><coordinates>1,2</coordinates></LineString>')) AS a
SELECT ST_AsEWKT(ST_GeomFromKML('<Point><coordinates>1,2</coordinates>')) AS a

-- GML
SELECT ST_AsGML(g) AS a, ST_AsGML(ST_SetSRID(g, 4326), 2, 1) AS b, ST_AsGML(3, ST_SetSRID(g, 4326), 2, 0, 'g', 'x') AS c, ST_AsGML(3, ST_SetSRID(g, 4326), 2, 23, '') AS d FROM (VALUES (1, 'POINT(1.256 2)'::geometry), (2, 'POINT(1 2 3)'), (3, 'LINESTRING M(1 2 3,4 5 6)'), (4, 'POLYGON((0 0,4 0,4 3,0 0),(2 1,3 1,3 2,2 1))'), (5, 'MULTIPOINT(1 2,3 4)'), (6, 'MULTILINESTRING Z((1 2 3,4 5 6),(0 0 0,1 1 1))'), (7, 'MULTIPOLYGON(((0 0,4 0,4 3,0 0)),((5 5,6 5,6 6,5 5)))'), (8, 'POINT EMPTY'), (9, NULL)) t(i, g) ORDER BY i
-- postgres 18: SELECT ST_AsGML(2, g, 2, 32) AS a, ST_AsGML(3, ST_SetSRID(g, 3857), 2, 32) AS b, ST_AsGML(g::geography) AS c, ST_AsGML(3, g::geography, 2, 1) AS d FROM (VALUES (1, 'POINT(1.256 2)'::geometry), (2, 'POINT(1 2 3)'), (3, 'LINESTRING M(1 2 3,4 5 6)'), (4, 'POLYGON((0 0,4 0,4 3,0 0),(2 1,3 1,3 2,2 1))'), (5, 'MULTIPOINT(1 2,3 4)'), (6, 'MULTILINESTRING Z((1 2 3,4 5 6),(0 0 0,1 1 1))'), (7, 'MULTIPOLYGON(((0 0,4 0,4 3,0 0)),((5 5,6 5,6 6,5 5)))'), (8, 'POINT EMPTY'), (9, NULL)) t(i, g) ORDER BY i
SELECT ST_AsGML('GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(1 2,3 4),POLYGON((0 0,4 0,4 3,0 0)))'::geometry) AS a, ST_AsGML(3, 'GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(1 2,3 4),POLYGON((0 0,4 0,4 3,0 0)))'::geometry) AS b
SELECT ST_AsGML(4, ST_Point(1, 2)) AS a
-- postgres 18: SELECT ST_AsEWKT(ST_GeomFromGML(ST_AsGML(ST_SetSRID(g, 3857)))) AS a, ST_AsEWKT(ST_GeomFromGML(ST_AsGML(3, ST_SetSRID(g, 4326), 15, 17))) AS b FROM (VALUES (1, 'POINT(1.256 2)'::geometry), (2, 'POINT(1 2 3)'), (3, 'LINESTRING M(1 2 3,4 5 6)'), (4, 'POLYGON((0 0,4 0,4 3,0 0),(2 1,3 1,3 2,2 1))'), (5, 'MULTIPOINT(1 2,3 4)'), (6, 'MULTILINESTRING Z((1 2 3,4 5 6),(0 0 0,1 1 1))'), (7, 'MULTIPOLYGON(((0 0,4 0,4 3,0 0)),((5 5,6 5,6 6,5 5)))'), (8, 'POINT EMPTY'), (9, NULL)) t(i, g) ORDER BY i
SELECT ST_AsEWKT(ST_GeomFromGML('<Point srsName="EPSG:4326"><coordinates>1,2</coordinates></Point>')) AS a
SELECT ST_AsEWKT(ST_GeomFromGML('<Point srsName="urn:ogc:def:crs:EPSG::4326"><pos>1 2</pos></Point>')) AS a
SELECT ST_AsEWKT(ST_GeomFromGML('<Point srsName="urn:ogc:def:crs:EPSG::25832"><pos>1 2</pos></Point>')) AS a
SELECT ST_AsEWKT(ST_GeomFromGML('<Point><coord><X>1</X><Y>2</Y></coord></Point>')) AS a
SELECT ST_AsEWKT(ST_GeomFromGML('<LineString><coordinates cs=";" ts="|" decimal=",">1,5;2|3;4</coordinates></LineString>')) AS a
SELECT ST_AsEWKT(ST_GeomFromGML('<Surface><patches><PolygonPatch><exterior><LinearRing><posList>0 0 1 0 1 1 0 0</posList></LinearRing></exterior></PolygonPatch></patches></Surface>')) AS a
SELECT ST_AsEWKT(ST_GeomFromGML('<Curve><segments><LineStringSegment><posList>1 2 3 4</posList></LineStringSegment><LineStringSegment><posList>3 4 5 6</posList></LineStringSegment></segments></Curve>')) AS a
SELECT ST_AsEWKT(ST_GeomFromGML('<MultiPoint/>')) AS a
SELECT ST_AsEWKT(ST_GeomFromGML('<Point><pos>1 2 3</pos></Point>')) AS a
-- postgres 18: SELECT ST_AsEWKT(ST_GeomFromGML('<Point srsName="urn:ogc:def:crs:EPSG::3035"><pos>1 2</pos></Point>')) AS a
SELECT ST_AsEWKT(ST_GMLToSQL('<Point><pos>1 2</pos></Point>', 3857)) AS a
-- refused: SELECT ST_GeomFromGML('<!DOCTYPE Point><Point><pos>1 2</pos></Point>') AS a

-- SVG and X3D
SELECT ST_AsSVG(g) AS a, ST_AsSVG(g, 1, 1) AS b, ST_AsSVG(g::geography) AS c FROM (VALUES (1, 'POINT(1.256 2)'::geometry), (2, 'POINT(1 2 3)'), (3, 'LINESTRING M(1 2 3,4 5 6)'), (4, 'POLYGON((0 0,4 0,4 3,0 0),(2 1,3 1,3 2,2 1))'), (5, 'MULTIPOINT(1 2,3 4)'), (6, 'MULTILINESTRING Z((1 2 3,4 5 6),(0 0 0,1 1 1))'), (7, 'MULTIPOLYGON(((0 0,4 0,4 3,0 0)),((5 5,6 5,6 6,5 5)))'), (8, 'POINT EMPTY'), (9, NULL)) t(i, g) ORDER BY i
SELECT ST_AsSVG('GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(1 2,3 4),POLYGON((0 0,4 0,4 3,0 0)))'::geometry) AS a, ST_AsSVG('LINESTRING(0.14 0.14,0.26 0.25,0.35 1)'::geometry, 1, 1) AS b
SELECT ST_AsX3D(ST_Force3D(g)) AS a, ST_AsX3D(ST_Force3D(g), 1, 1) AS b FROM (VALUES (1, 'POINT(1.256 2)'::geometry), (2, 'POINT(1 2 3)'), (3, 'LINESTRING M(1 2 3,4 5 6)'), (4, 'POLYGON((0 0,4 0,4 3,0 0),(2 1,3 1,3 2,2 1))'), (5, 'MULTIPOINT(1 2,3 4)'), (6, 'MULTILINESTRING Z((1 2 3,4 5 6),(0 0 0,1 1 1))'), (7, 'MULTIPOLYGON(((0 0,4 0,4 3,0 0)),((5 5,6 5,6 6,5 5)))'), (8, 'POINT EMPTY'), (9, NULL)) t(i, g) ORDER BY i
-- refused: SELECT ST_AsX3D('POLYGON((0 0,4 0,4 3,0 0))'::geometry) AS a

-- Encoded polylines
SELECT ST_LineFromEncodedPolyline('_seK_ibE??_seK_seK??') AS a
SELECT ST_AsEncodedPolyline('SRID=4326;LINESTRING(-120.2 38.5,-120.95 40.7,-126.453 43.252)'::geometry) AS a, ST_AsEncodedPolyline('SRID=4326;MULTIPOINT(1.5 2.5,-0.5 4)'::geometry, 6) AS b
SELECT ST_LineFromEncodedPolyline('_p~iF~ps|U_ulLnnqC_mqNvxq`@') AS a, ST_LineFromEncodedPolyline('_p~iF~ps|U_ulLnnqC', 6) AS b
SELECT ST_AsEncodedPolyline('LINESTRING(1 2,3 4)'::geometry) AS a

-- Degrees, minutes and seconds
SELECT ST_AsLatLonText(ST_Point(-3.2342342, -2.32498), f) AS a FROM (VALUES (''), ('D degrees, M minutes, S seconds to the C'), ('DDDD.DDDD'), ('DDD MMM.MM'), ('C D')) t(f) ORDER BY f
-- postgres 18: SELECT ST_AsLatLonText(ST_Point(-302.2342342, -792.32498)) AS a, ST_AsLatLonText(ST_Point(0, 100)) AS b, ST_AsLatLonText(ST_Point(10.99999999, 1.0166666)) AS c
SELECT ST_AsLatLonText(ST_Point(1, 2), 'D S') AS a

-- TWKB
SELECT ST_AsTWKB(g) AS a, ST_AsTWKB(ST_SetSRID(g, 4326)) AS b, ST_AsTWKB(g, 1, 2, 3, true, true) AS c, ST_AsText(ST_GeomFromTWKB(ST_AsTWKB(g, 2, 1, 1, true, true))) AS d FROM (VALUES (1, 'POINT(1.256 2)'::geometry), (2, 'POINT(1 2 3)'), (3, 'LINESTRING M(1 2 3,4 5 6)'), (4, 'POLYGON((0 0,4 0,4 3,0 0),(2 1,3 1,3 2,2 1))'), (5, 'MULTIPOINT(1 2,3 4)'), (6, 'MULTILINESTRING Z((1 2 3,4 5 6),(0 0 0,1 1 1))'), (7, 'MULTIPOLYGON(((0 0,4 0,4 3,0 0)),((5 5,6 5,6 6,5 5)))'), (8, 'POINT EMPTY'), (9, NULL)) t(i, g) ORDER BY i
SELECT ST_AsTWKB('GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(1 2,3 4),POLYGON((0 0,4 0,4 3,0 0)))'::geometry, with_boxes => true) AS a, ST_AsTWKB('LINESTRING(0 0,0.1 0,0.2 0,5 5,5 5,6 6)'::geometry) AS b, ST_AsTWKB(ST_Point(150, 2.5), -2) AS c
SELECT ST_AsTWKB(ARRAY[ST_Point(1, 2), NULL, 'LINESTRING(3 4,5 6)'::geometry], ARRAY[5, 6, -7], 0, 0, 0, true, true) AS a
SELECT ST_AsTWKB(ST_Point(1, 2), 8) AS a
SELECT ST_GeomFromTWKB('\x0200ff01'::bytea) AS a

-- Tiles
SELECT ST_TileEnvelope(7, 26, 48) AS a, ST_SRID(ST_TileEnvelope(0, 0, 0)) AS b, ST_TileEnvelope(2, 1, 1, margin => 0.125) AS c, ST_TileEnvelope(3, 1, 1, ST_MakeEnvelope(-180, -90, 180, 90, 4326)) AS d
-- postgres 18: SELECT ST_TileEnvelope(1, 0, 0, margin => 0.6) AS a
SELECT ST_TileEnvelope(1, 2, 0) AS a
-- postgres 18: SELECT ST_AsMVTGeom(g, 'BOX(0 0,100 100)'::box2d, 100, 0) AS a, ST_AsMVTGeom(g, 'BOX(0 0,100 100)'::box2d, 100, 0, false) AS b FROM (VALUES (1, 'POINT(1.5 2.5 3)'::geometry), (2, 'POINT(101 5)'), (3, 'MULTIPOINT(1 1,200 2)'), (4, 'LINESTRING(0.3 0.3,0.6 0.6)'), (5, 'LINESTRING(0 0,1 1,2 2,5 2.4,10 2,10 10,10 5)'), (6, 'LINESTRING(-10 5,50 20,150 33,50 70)'), (7, 'LINESTRING(-5 0,0 0,0 50,-5 50)'), (8, 'GEOMETRYCOLLECTION(POINT(1 1),LINESTRING(1 1,5 5))'), (9, 'POINT EMPTY')) t(i, g) ORDER BY i
SELECT ST_Area(ST_AsMVTGeom(g, 'BOX(0 0,100 100)'::box2d, 100, 0)) AS a, ST_NPoints(ST_AsMVTGeom(g, 'BOX(0 0,100 100)'::box2d, 100, 0)) AS b, GeometryType(ST_AsMVTGeom(g, 'BOX(0 0,100 100)'::box2d, 100, 0)) AS c FROM (VALUES (1, 'POLYGON((0 0,0 10,10 10,10 0,0 0),(2 2,4 2,4 4,2 2))'::geometry), (2, 'POLYGON((-10 -10,110 -10,110 110,-10 110,-10 -10))'), (3, 'POLYGON((-10 5,50 20,30 133,-10 5))'), (4, 'POLYGON((0 0,10 10,10 0,0 10,0 0))'), (5, 'POLYGON((5 5,15 15,5 6,5 5))'), (6, 'POLYGON((100 0,110 0,110 10,100 10,100 0))')) t(i, g) ORDER BY i
SELECT ST_AsText(ST_AsMVTGeom('POLYGON((5 5,9 1,14 6,8 12,5 5))'::geometry, ST_MakeEnvelope(0, 0, 100, 100), 100)) AS a
-- postgres 18: SELECT ST_AsMVT(t.*, 'n', 10, 'g', 'id') AS a FROM (SELECT 7 AS id, 'x'::text AS s, true AS b, -2 AS n, 1.5::float8 AS d, 1.5::real AS f, 1.50 AS u, DATE '2020-01-01' AS day, NULL::text AS z, 'x'::text AS again, ST_Point(1.7, -2.7) AS g) t
-- postgres 18: SELECT ST_AsMVT(t.*) AS a FROM (SELECT '{"k":"v","a":1,"f":1.5,"o":{},"b":false,"m":-3}'::jsonb AS j, 3 AS a, 'MULTIPOINT(1 2,3 4)'::geometry AS g) t
-- postgres 18: SELECT ST_AsMVT(t.*, 'n' ORDER BY i) AS a FROM (VALUES (1, 'POLYGON((0 0,4 0,4 4,0 0))'::geometry), (2, NULL), (3, 'MULTILINESTRING((1 1,2 2),(3 3,4 4))')) t(i, g)
SELECT length(ST_AsMVT(t.*, 'n')) AS a FROM (SELECT 1 AS i, 'a'::text AS s, ST_Point(1, 2) AS g) t
SELECT ST_AsMVT(t.*) AS a FROM (SELECT ST_Point(1, 2) AS g WHERE false) t
SELECT ST_AsMVT(t.*) AS a FROM (SELECT 1 AS n) t
-- postgres 18: SELECT n, ST_AsText(ST_AsMVTGeom(g::geometry, 'BOX(0 0,10 10)'::box2d, 10, 0)) AS a FROM (VALUES (1, 'LINESTRING M(1 1 1,5 5 2)'), (2, 'LINESTRING M(1 1 1,15 5 2)'), (3, 'MULTIPOINT M(1 1 1,20 20 2)')) t(n, g) ORDER BY n
-- refused: SELECT ST_AsGML(3, ST_Point(1, 2), 15, 0, 'gml', 'a<b')
