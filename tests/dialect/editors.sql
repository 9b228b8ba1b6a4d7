-- Vertices of a line
SELECT ST_AddPoint('LINESTRING(0 0,1 1)'::geometry, 'POINT Z(5 5 5)'::geometry), ST_AddPoint('LINESTRING Z(0 0 1,1 1 1)'::geometry, 'POINT M(5 5 5)'::geometry, 0)
SELECT ST_AddPoint('LINESTRING(0 0,1 1)'::geometry, 'POINT(5 5)'::geometry, 3)
-- postgres 18: SELECT ST_AddPoint('LINESTRING(0 0,1 1)'::geometry, 'POINT EMPTY'::geometry)
SELECT ST_SetPoint('LINESTRING(0 0,1 1)'::geometry, -2, 'POINT Z(5 5 5)'::geometry)
SELECT ST_SetPoint('LINESTRING(0 0,1 1)'::geometry, -3, 'POINT(5 5)'::geometry)
SELECT ST_RemovePoint('LINESTRING(0 0,1 1)'::geometry, 0)
SELECT ST_Scroll('LINESTRING Z(0 0 1,4 0 2,4 4 3,0 0 9)'::geometry, 'POINT Z(4 0 2)'::geometry), ST_Scroll('LINESTRING(0 0,4 0,4 4,0 0)'::geometry, 'POINT(0 0)'::geometry)
SELECT ST_Scroll('LINESTRING(0 0,4 0,4 4)'::geometry, 'POINT(4 0)'::geometry)

-- Grids and precision
SELECT ST_SnapToGrid('LINESTRING(0 0,0.1 0.1)'::geometry, 1), ST_SnapToGrid('POINT(0.5 -1.5)'::geometry, 1), ST_SnapToGrid('LINESTRING Z(0 0 1,0.1 0.1 2,0.2 0 2)'::geometry, 1)
SELECT ST_SnapToGrid('LINESTRING(0 0,0 0,1 1)'::geometry, 0), ST_SnapToGrid('LINESTRING(0 0,0 0,1 1)'::geometry, -1)
SELECT ST_SnapToGrid('POLYGON((0 0,9 0,9 9,0 0),(5 1,5.1 1,5.1 1.1,5 1))'::geometry, 1), ST_SnapToGrid('GEOMETRYCOLLECTION(POINT(1 1),MULTILINESTRING((0 0,0.1 0)))'::geometry, 1)
SELECT ST_SnapToGrid('POINT(1.3 2.4 3.6 4.4)'::geometry, 'POINT(0.1 0.2 0.3 0.4)'::geometry, 1, 1, 1, 1)
-- postgres 18: SELECT ST_QuantizeCoordinates('POINT(1.23456789 123.456789 0.00123456 -98765.4321)'::geometry, 2, prec_z => 4)
SELECT ST_QuantizeCoordinates('POINT(1 2)'::geometry, NULL)

-- Removing vertices and parts
SELECT ST_RemoveRepeatedPoints('LINESTRING(0 0,0 0,0 0)'::geometry), ST_RemoveRepeatedPoints('LINESTRING Z(0 0 1,0 0 2,1 1 1,1 1 1)'::geometry)
SELECT ST_RemoveRepeatedPoints('LINESTRING(0 0,1 0,2 0,3 0,4 0,5 0)'::geometry, 1), ST_RemoveRepeatedPoints('POLYGON((0 0,1 0,2 0,2 1,2 2,0 2,0 0))'::geometry, 10)
SELECT ST_RemoveRepeatedPoints('MULTIPOINT(3 0,2 0,1 0,0 0)'::geometry, 1), ST_RemoveRepeatedPoints('MULTIPOINT(3 0,1 0)'::geometry)
-- postgres 18: SELECT ST_RemoveSmallParts('POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))'::geometry, 4, 0), ST_RemoveSmallParts('LINESTRING(0 0,9 0)'::geometry, 1, 1)
-- postgres 18: SELECT ST_RemoveIrrelevantPointsForView('POLYGON((0 0,15 0,30 0,30 15,30 30,15 30,0 30,0 15,0 0))'::geometry, 'BOX(10 10,20 20)'::box2d)
-- postgres 18: SELECT ST_RemoveIrrelevantPointsForView('LINESTRING(15 25,1 28,5 5,28 5)'::geometry, 'BOX(10 10,20 20)'::box2d)

-- Ordinates, types and orientation
SELECT ST_Force4D('POINT M(1 2 3)'::geometry, 7, 8), ST_Force3DM('POINT Z(1 2 3)'::geometry), ST_Force3DZ('POINT(1 2)'::geometry, zvalue => 4)
SELECT ST_ForceCollection('MULTIPOINT(1 1,2 2)'::geometry), ST_ForceSFS('POINT Z(1 2 3)'::geometry, '1.2')
SELECT ST_CollectionHomogenize('GEOMETRYCOLLECTION(LINESTRING(0 0,1 1),POINT(0 0),MULTIPOINT(1 1))'::geometry), ST_CollectionHomogenize('MULTIPOINT(1 1)'::geometry)
SELECT ST_CollectionExtract('GEOMETRYCOLLECTION(POINT(0 0),LINESTRING(0 0,1 1))'::geometry), ST_CollectionExtract('MULTILINESTRING EMPTY'::geometry), ST_CollectionExtract('POINT(1 1)'::geometry, 0)
SELECT ST_SwapOrdinates('POINT(1 2 3 4)'::geometry, 'XM')
SELECT ST_SwapOrdinates('POINT(1 2)'::geometry, 'xz')
SELECT ST_ForceRHR('POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))'::geometry), ST_ForcePolygonCCW('POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))'::geometry)
SELECT ST_IsPolygonCW('POLYGON((0 0,1 0,2 0,0 0))'::geometry), ST_IsPolygonCCW('POLYGON((0 0,1 0,2 0,0 0))'::geometry), ST_IsPolygonCCW('POINT(1 1)'::geometry)

-- Affine transformations
SELECT ST_ShiftLongitude('LINESTRING(-1 0,0 0,180 0,181 0,-400 0)'::geometry), ST_Translate('POINT M(1 2 3)'::geometry, 1, 2, 3)
SELECT ST_Scale('POINT(1 2 3 4)'::geometry, 'POINT(2 2 2 2)'::geometry, 'POINT(1 1 1 1)'::geometry), ST_Scale('POINT(1 2)'::geometry, 2, 3)
SELECT ST_Rotate('POINT(1 2)'::geometry, 1, 'POINT(5 5)'), ST_Rotate('POINT(1 2)'::geometry, 1, 'POINT EMPTY'::geometry), ST_RotateX('POINT(1 2)'::geometry, 1)

-- Accessors
SELECT ST_NDims('POINT M(1 2 3)'::geometry), ST_CoordDim('POINT(1 2)'::geometry), ST_Zmflag('POINT M(1 2 3)'::geometry), ST_NumInteriorRing('POLYGON EMPTY'::geometry)
SELECT ST_BoundingDiagonal('POINT(1.1 2.1 3.1 4.1)'::geometry), ST_BoundingDiagonal('LINESTRING(1.1 2.1,0.1 5.1,1 3)'::geometry, true)
SELECT ST_Summary('SRID=4326;GEOMETRYCOLLECTION(POINT(1 1),MULTIPOLYGON(((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))),MULTIPOINT EMPTY)'::geometry)
SELECT ST_MemSize('MULTIPOINT(1 1)'::geometry), ST_MemSize('POLYGON((0 0,9 0,9 9,0 0))'::geometry), ST_MemSize('GEOMETRYCOLLECTION(POINT(1 1))'::geometry)
SELECT ST_PointInsideCircle('POINT(3 4)'::geometry, 0, 0, 5), ST_OrderingEquals('POINT(0 0)'::geometry, 'POINT(0 0 0)'::geometry)

-- Distances in space
SELECT ST_3DDistance('POINT(0 0)'::geometry, 'POINT(3 4 12)'::geometry), ST_3DMaxDistance('POINT(0 0)'::geometry, 'LINESTRING(3 4 12,1 1 100)'::geometry)
SELECT ST_3DDistance('POINT(1.5 1.5 1)'::geometry, 'POLYGON((0 0 0,4 0 0,4 4 0,0 4 0,0 0 0),(1 1 0,2 1 0,2 2 0,1 2 0,1 1 0))'::geometry)
SELECT ST_3DShortestLine('POINT(1 1 5)'::geometry, 'POLYGON((0 0 0,4 0 0,4 4 1,0 4 0,0 0 0))'::geometry), ST_3DShortestLine('LINESTRING(0 0 0,4 0 0)'::geometry, 'LINESTRING(1 1 0,6 1 0)'::geometry)
SELECT ST_3DShortestLine('POLYGON((0 0 1,4 0 1,4 4 1,0 4 1,0 0 1))'::geometry, 'LINESTRING(1 1 0,3 1 2,3 3 0)'::geometry)
SELECT ST_3DClosestPoint('POINT(0 0)'::geometry, 'LINESTRING(-1 1 0,1 1 10)'::geometry), ST_3DLongestLine('LINESTRING(-1 1 3,5 1 10)'::geometry, 'POINT(0 0)'::geometry)
SELECT ST_3DClosestPoint('POINT Z EMPTY'::geometry, 'POINT(3 4 12)'::geometry), ST_3DDWithin('POINT Z EMPTY'::geometry, 'POINT(3 4 12)'::geometry, 1)
SELECT ST_3DIntersects('LINESTRING(0 0 0,1 1 1)'::geometry, 'LINESTRING(0 1 0,1 0 1)'::geometry), ST_3DIntersects('POINT(3 4)'::geometry, 'POINT(3 4 12)'::geometry)
SELECT ST_3DDWithin('POINT(1 1 1)'::geometry, 'POINT(3 4 12)'::geometry, -1)
SELECT i, j FROM generate_series(1, 6) i JOIN generate_series(1, 6) j ON ST_3DDWithin(ST_PointZ(i, 0, i), ST_PointZ(j, 0, 2 * j), 2.5)

-- Constructors and outputs
SELECT ST_MakePolygon('LINESTRING(0 0,9 0,9 9,0 0)'::geometry, ARRAY[NULL, 'LINESTRING(5 1,8 1,8 4,5 1)'::geometry])
SELECT ST_AsEWKT(ST_Polygon('LINESTRING(0 0,9 0,9 9,0 0)'::geometry, 4326)), ST_AsEWKT(ST_PolyFromText('POLYGON((0 0,9 0,9 9,0 0))', 3857))
SELECT ST_PointFromText('LINESTRING(0 0,1 1)'), ST_LineStringFromWKB(ST_AsBinary('POINT(1 2)'::geometry)), ST_WKTToSQL('POINT(1 2)'), ST_WKBToSQL(ST_AsBinary('POINT(1 2)'::geometry))
SELECT ST_GeomFromGeoHash('u281z', 2), ST_GeomFromGeoHash('u281z', 0), ST_PointFromGeoHash('u281z', 20), ST_Box2dFromGeoHash('u281z', NULL)::text
SELECT ST_AsBinary('POINT EMPTY'::geometry, 'xdr'), ST_AsEWKB('SRID=4326;MULTIPOINT Z(1 2 3)'::geometry, 'XDR'), ST_AsHEXEWKB('SRID=4326;POINT(1 2)'::geometry, 'NDR')

-- The order of geometry
SELECT ST_AsText(g) FROM unnest(ARRAY['POINT(1 1)'::geometry, 'POINT(-1 1)'::geometry, 'POINT(1 -1)'::geometry, 'POINT EMPTY'::geometry, 'POINT(2 1)'::geometry, 'POINT(1 2)'::geometry, 'LINESTRING(0 0,2 2)'::geometry, NULL]) g ORDER BY g
SELECT i FROM generate_series(1, 20) i ORDER BY ST_Point(i * 37 % 360 - 180, i * 53 % 180 - 90, 4326) DESC LIMIT 7
SELECT array_agg(i ORDER BY ST_Point(i * 7e5 - 5e6, i % 4 * 1e6, 3857)) FROM generate_series(1, 12) i
SELECT i, row_number() OVER (ORDER BY ST_Point(i % 5, i % 3)) FROM generate_series(1, 12) i
SELECT ST_Point(1, 2) < ST_Point(2, 1), ST_Point(-1, 1) > 'POINT(5 5)', ST_Point(2, 2) BETWEEN ST_Point(1, 2) AND ST_Point(2, 1)
