-- Forms of ST_Transform
SELECT ST_AsEWKT(ST_Transform(ST_Point(11, 48, 4326), 32600 + 32), 2), ST_SRID(ST_Transform(ST_Point(11, 48, 4326), abs(-3857)))
SELECT ST_AsEWKT(ST_Transform(ST_Point(11, 48, 4326), 'EPSG:3857'), 2), ST_SRID(ST_Transform(ST_Point(11, 48, 4326), 'EPSG:3857'))
SELECT ST_AsEWKT(ST_Transform(ST_Point(11, 48, 4326), 'ESRI:54009'), 1)
SELECT ST_AsText(ST_Transform(ST_Point(-100, 40, 4326), '+proj=aeqd +lat_0=41 +lon_0=-101'), 1)
SELECT ST_AsEWKT(ST_Transform(ST_Point(11, 48, 2056), 'EPSG:4326', 'EPSG:3857'), 2)
SELECT ST_AsEWKT(ST_Transform('POINT ZM (11 48 5 6)'::geometry, '+proj=longlat +datum=WGS84', 3857), 2)
SELECT ST_AsEWKT(ST_Transform(ST_Point(11, 48, 4326), to_proj => '+proj=utm +zone=32 +datum=WGS84'), 2)
SELECT ST_AsEWKT(ST_Transform('SRID=4326;POLYGON EMPTY'::geometry, 3857))
SELECT ST_Transform(NULL::geometry, 3857) IS NULL, ST_Transform(ST_Point(11, 48, 4326), NULL::int) IS NULL, ST_SetSRID(ST_Point(11, 48, 4326), NULL::int) IS NULL
SELECT ST_SRID(ST_SetSRID(ST_Point(11, 48, 4326), -5)), ST_SRID(ST_Transform(ST_Point(11, 48, 4326), 'EPSG:4326')::geography)
SELECT ST_Transform(ST_Point(11, 48, 4326), 0)
SELECT ST_Transform(ST_Point(1, 2), 3857)
SELECT ST_Transform(ST_Point(11, 48, 4326), 'no such system')
-- refused: SELECT ST_SetSRID(ST_Point(11, 48, 4326), 1000000)
-- A CRS for each row
SELECT id, ST_AsEWKT(ST_Transform(g, utm), 2), ST_SRID(ST_Transform(g, utm)) FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)
SELECT id, ST_AsEWKT(ST_Transform(ST_Translate(ST_Transform(g, utm), 100, 0), 4326), 6) FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)
SELECT id, ST_AsEWKT(ST_SetSRID(g, utm)), ST_AsEWKT(ST_Point(1, 2, utm)), ST_AsText(ST_Point(1, 2, utm)) FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)
SELECT id, ST_AsEWKT(ST_GeomFromText('POINT(1 2)', utm)), ST_SRID(ST_MakeEnvelope(0, 0, 1, 1, utm)) FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)
SELECT id, ST_AsEWKT(ST_Transform(g, '+proj=aeqd +datum=WGS84 +lon_0=' || ST_X(g) + 1 || ' +lat_0=' || ST_Y(g)), 1) FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)
SELECT ST_AsEWKT(ST_Transform(ST_Point(11, 48, 4326), (SELECT max(srid) FROM (VALUES (3857), (32632)) v(srid))), 2)
SELECT ST_Transform(ST_Point(11, 48, 4326), srid) FROM (VALUES (3857), (0)) v(srid)
SELECT ST_Transform(ST_Point(1, 2, srid), 3857) FROM (VALUES (4326), (0)) v(srid)
-- Through subqueries, conditions and sets
SELECT id, ST_AsEWKT(p::geometry, 2), ST_SRID(p), ST_AsEWKT(ST_Transform(p, 4326), 6), ST_SRID(ST_SetSRID(p, 2056)) FROM (SELECT id, g, utm, ST_Transform(g, utm) AS p FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)) z
SELECT id, ST_AsEWKT(coalesce(p, g), 2), ST_SRID(CASE WHEN id = 1 THEN p ELSE g END), p = ST_Transform(g, utm) FROM (SELECT id, g, utm, ST_Transform(g, utm) AS p FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)) z
SELECT id, ST_AsEWKT((ST_DumpPoints(ST_Expand(p, 1))).geom, 2) FROM (SELECT id, g, utm, ST_Transform(g, utm) AS p FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)) z
SELECT id, ST_SRID(lag(p) OVER (ORDER BY id)) FROM (SELECT id, g, utm, ST_Transform(g, utm) AS p FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)) z
SELECT ST_SRID(p), round(sum(ST_Area(ST_Expand(p, 1)))) FROM (SELECT id, g, utm, ST_Transform(g, utm) AS p FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)) z GROUP BY 1
-- Two in one function
SELECT id, round(ST_Distance(p, ST_Transform(ST_Translate(g, 0.1, 0), ST_SRID(p)))) FROM (SELECT id, g, utm, ST_Transform(g, utm) AS p FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)) z
SELECT id, ST_AsEWKT(ST_MakeLine(p, ST_Point(0, 0, utm)), 2) FROM (SELECT id, g, utm, ST_Transform(g, utm) AS p FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)) z
SELECT round(ST_Distance(ST_Point(3, 4, srid), ST_Point(0, 0, 3857))) FROM (VALUES (3857), (NULL)) v(srid)
SELECT ST_Distance(p, g) FROM (SELECT id, g, utm, ST_Transform(g, utm) AS p FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)) z
SELECT ST_Intersects(p, ST_Point(0, 0, utm + 1)) FROM (SELECT id, g, utm, ST_Transform(g, utm) AS p FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)) z
-- refused: SELECT ST_Collect(p) FROM (SELECT id, g, utm, ST_Transform(g, utm) AS p FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)) z GROUP BY utm
-- refused: SELECT p FROM (SELECT id, g, utm, ST_Transform(g, utm) AS p FROM (VALUES (1, ST_Point(11, 48, 4326), 32632), (2, ST_Point(151, -33, 4326), 32756), (3, NULL, 32601), (4, ST_Point(0, 0, 4326), NULL)) v(id, g, utm)) z UNION ALL SELECT ST_Point(11, 48, 4326)
-- Geometry that is read from a column of text
SELECT ST_AsEWKT(ST_Transform(ST_GeomFromGeoJSON(body), 3857), 2) FROM (VALUES ('{"type":"Point","coordinates":[10,20]}'), (NULL)) v(body)
SELECT ST_DWithin(ST_Transform(ST_GeomFromGeoJSON(body), 3857), ST_Point(1113194, 2273030, 3857), 5) FROM (VALUES ('{"type":"Point","coordinates":[10,20]}'), (NULL)) v(body)
SELECT ST_AsEWKT(ST_Transform(ST_GeogFromText(wkt)::geometry, 3857), 2) FROM (VALUES ('POINT(10 20)'), (NULL)) v(wkt)
-- refused: SELECT ST_X(ST_Transform(ST_GeomFromGeoJSON(body), 3857)) FROM (VALUES ('{"type":"Point","coordinates":[10,20],"crs":{"type":"name","properties":{"name":"EPSG:3857"}}}'), (NULL)) v(body)
-- Curves
SELECT ST_NPoints(ST_CurveToLine('CIRCULARSTRING(0 0,1 1,2 0)'::geometry)), ST_AsText(ST_ForceSFS('TRIANGLE((0 0,1 0,1 1,0 0))'::geometry))
SELECT ST_HasArc('CIRCULARSTRING(0 0,1 1,2 2)'::geometry), ST_HasArc('COMPOUNDCURVE((0 0,1 1))'::geometry), ST_HasArc(NULL::geometry)
SELECT ST_SRID(ST_GeomFromEWKB(decode('0108000020110F000000000000', 'hex')))
-- refused: SELECT ST_CurveToLine('CIRCULARSTRING(0 0,1 1,2 0)'::geometry, 4)
-- refused: SELECT ST_HasArc(ST_Reverse('CIRCULARSTRING(0 0,1 1,2 0)'::geometry))
-- Beyond the edge of the map
SELECT ST_X(ST_Transform(ST_Point(x, 1e6, 3857), 4326)) FROM (VALUES (3e7), (-3e7), (20037508.342789244), (20037508.35)) t(x)
