-- Nearest and farthest points
SELECT n, ST_ClosestPoint(a, b) AS c1, ST_ShortestLine(a, b) AS c2, ST_ShortestLine(b, a) AS c3 FROM (VALUES (1, 'POINT Z(1 1 1)'::geometry, 'LINESTRING Z(0 0 1,0 2 1)'::geometry), (2, 'POLYGON((0 0,9 0,9 9,0 9,0 0))'::geometry, 'POINT(3 3)'::geometry), (3, 'POLYGON((0 0,9 0,9 9,0 9,0 0),(2 2,4 2,4 4,2 4,2 2))'::geometry, 'POINT(3 3.5)'::geometry), (4, 'POLYGON((0 0,9 0,9 9,0 9,0 0))'::geometry, 'LINESTRING(12 1,-1 1)'::geometry), (5, 'POLYGON((0 0,9 0,9 9,0 9,0 0),(2 2,4 2,4 4,2 4,2 2))'::geometry, 'LINESTRING(3 3,5 3)'::geometry), (6, 'POLYGON((0 0,9 0,9 9,0 9,0 0))'::geometry, 'POLYGON((1 1,12 1,12 2,1 1))'::geometry), (7, 'POLYGON((0 0,9 0,9 9,0 9,0 0),(2 2,4 2,4 4,2 4,2 2))'::geometry, 'POLYGON((2.5 3,3 3,3 3.25,2.5 3))'::geometry), (8, 'POLYGON((0 0,9 0,9 9,0 9,0 0))'::geometry, 'POINT EMPTY'::geometry)) t(n, a, b) ORDER BY n

-- Ties
SELECT n, ST_ClosestPoint(a, b) AS c1, ST_ShortestLine(a, b) AS c2, ST_ShortestLine(b, a) AS c3 FROM (VALUES (1, 'LINESTRING(0 0,1 0)'::geometry, 'LINESTRING(-1 4,1 4)'::geometry), (2, 'LINESTRING(2 2,2 0)'::geometry, 'LINESTRING(0 0,0 1)'::geometry), (3, 'LINESTRING(0 1,1 1)'::geometry, 'LINESTRING(0 3,-1 3,1 3)'::geometry), (4, 'POLYGON((0 0,9 0,9 9,0 9,0 0))'::geometry, 'POLYGON((12 0,15 0,15 9,12 9,12 0))'::geometry), (5, 'MULTIPOINT(0 0,0 4)'::geometry, 'MULTIPOINT(1 4,1 0)'::geometry), (6, 'POLYGON((0 0,9 0,9 9,0 9,0 0))'::geometry, 'POINT(4.5 12)'::geometry)) t(n, a, b) ORDER BY n
-- postgres 18: SELECT n, ST_LongestLine(a, b) AS c1, ST_MaxDistance(a, b) AS c2 FROM (VALUES (1, 'POLYGON((0 0,9 0,9 9,0 9,0 0))'::geometry, 'POLYGON((0 0,9 0,9 9,0 9,0 0))'::geometry), (2, 'POLYGON((0 0,9 0,9 9,0 9,0 0))'::geometry, 'POINT(4.5 4.5)'::geometry), (3, 'POLYGON((0 0,0 2,2 2,2 0,0 0))'::geometry, 'LINESTRING(-3 1,5 1)'::geometry), (4, 'POINT EMPTY'::geometry, 'POLYGON((0 0,9 0,9 9,0 9,0 0))'::geometry)) t(n, a, b) ORDER BY n

-- Lines long enough for the edge tree
SELECT ST_ShortestLine(ST_Segmentize('LINESTRING(0 0,64 0)'::geometry, 1), ST_Segmentize('LINESTRING(8 3,72 3)'::geometry, 1)) AS c1, ST_ShortestLine(ST_Segmentize('LINESTRING(0 0,64 0)'::geometry, 1), ST_Segmentize('LINESTRING(8.5 32,8.5 -32)'::geometry, 1)) AS c2

-- Other measures
-- postgres 18: SELECT n, ST_DFullyWithin(a, b, 2) AS c1, ST_DFullyWithin(b, a, 2) AS c2 FROM (VALUES (1, 'LINESTRING(0 0,9 0)'::geometry, 'POINT(1 1)'::geometry), (2, 'POINT EMPTY'::geometry, 'POINT(1 1)'::geometry)) t(n, a, b) ORDER BY n
SELECT ST_DFullyWithin(ST_Point(0, 0), ST_Point(1, 1), -1)
SELECT n, ST_FrechetDistance(a, b) AS c1, ST_FrechetDistance(a, b, 0.5) AS c2, ST_HausdorffDistance(a, b, 0.5) AS c3 FROM (VALUES (1, 'LINESTRING(0 0,100 0)'::geometry, 'LINESTRING(0 0,50 50,100 0)'::geometry), (2, 'LINESTRING(130 0,0 0,0 150)'::geometry, 'LINESTRING(10 10,10 150,130 10)'::geometry), (3, 'POINT EMPTY'::geometry, 'POINT(1 1)'::geometry)) t(n, a, b) ORDER BY n
SELECT ST_HausdorffDistance(ST_Point(0, 0), ST_Point(1, 1), 0)
SELECT ST_Angle(ST_Point(0, 0), ST_Point(1, 0), ST_Point(1, 1), ST_Point(2, 3)) AS c1, ST_Angle(ST_Point(0, 0), ST_Point(1, 0), ST_Point(1, 0)) AS c2
SELECT ST_Angle('POINT EMPTY'::geometry, ST_Point(1, 0), ST_Point(1, 1))
-- postgres 18: SELECT n, ST_LineCrossingDirection('LINESTRING(0 0,9 0)'::geometry, g) AS c1 FROM (VALUES (1, 'LINESTRING(1 -1,1 1)'::geometry), (2, 'LINESTRING(1 1,1 0,1 -1)'::geometry), (3, 'LINESTRING(1 -1,2 1,3 -1)'::geometry), (4, 'LINESTRING(1 1,2 -1,3 1)'::geometry), (5, 'LINESTRING(1 1,2 -1,3 1,4 -1)'::geometry), (6, 'LINESTRING(1 1,2 0)'::geometry), (7, 'LINESTRING EMPTY'::geometry)) t(n, g) ORDER BY n

-- Fractions of a line
SELECT n, ST_LineSubstring(g, 0, 1) AS c1, ST_LineSubstring(g, 0.2, 0.5) AS c2, ST_LineSubstring(g, 0.5, 0.5) AS c3 FROM (VALUES (1, 'LINESTRING(0 0,2 0,2 0,4 0,4 4)'::geometry), (2, 'LINESTRING Z(0 0 1,0 0 2,2 0 3,2 0 4,4 0 5,4 0 6)'::geometry), (3, 'MULTILINESTRING((0 0,2 0),(3 0,5 0))'::geometry), (4, 'LINESTRING(1 1,1 1)'::geometry), (5, 'LINESTRING EMPTY'::geometry)) t(n, g) ORDER BY n
SELECT ST_LineSubstring('LINESTRING(0 0,1 0)'::geometry, 0.6, 0.5)
SELECT n, ST_LineInterpolatePoints(g, 0.1) AS c1, ST_LineInterpolatePoints(g, 0.6) AS c2, ST_LineInterpolatePoints(g, 0) AS c3, ST_LineInterpolatePoints(g, 0.2, repeat => false) AS c4 FROM (VALUES (1, 'LINESTRING ZM(0 0 1 2,4 0 3 4,4 3 5 6)'::geometry), (2, 'LINESTRING EMPTY'::geometry)) t(n, g) ORDER BY n

-- New vertices
SELECT n, ST_Segmentize(g, 4) AS c1 FROM (VALUES (1, 'LINESTRING Z(0 0 0,0 0 0,0 0 1,10 0 5,10 0 5)'::geometry), (2, 'LINESTRING(0 0,0 0)'::geometry), (3, 'POLYGON((0 0,9 0,9 9,0 9,0 0),(2 2,4 2,4 4,2 4,2 2))'::geometry), (4, 'MULTIPOINT(0 0)'::geometry)) t(n, g) ORDER BY n
SELECT ST_Segmentize('LINESTRING(0 0,1 0)'::geometry, 0)
-- postgres 18: SELECT n, ST_LineExtend(g, 5) AS c1, ST_LineExtend(g, 0, 10) AS c2 FROM (VALUES (1, 'LINESTRING ZM(0 0 1 1,3 4 6 11)'::geometry), (2, 'LINESTRING(0 0,0 0,1 1,2 2,2 2)'::geometry), (3, 'LINESTRING(0 0,0 0)'::geometry), (4, 'LINESTRING EMPTY'::geometry)) t(n, g) ORDER BY n
-- postgres 18: SELECT n, ST_Project(g, 2, pi() / 4) AS c1, ST_Project(g, ST_Point(3, 4), -10) AS c2 FROM (VALUES (1, 'POINT ZM(0 0 1 2)'::geometry), (2, 'POINT(3 4)'::geometry), (3, 'POINT EMPTY'::geometry)) t(n, g) ORDER BY n

-- Merging, noding and splitting
SELECT n, ST_LineMerge(g) AS c1, ST_LineMerge(g, true) AS c2 FROM (VALUES (1, 'MULTILINESTRING((0 0,1 1),(3 3,1 1),(3 3,4 0))'::geometry), (2, 'MULTILINESTRING ZM((0 0 1 1,1 1 2 2),(1 1 2 2,3 3 3 3))'::geometry), (3, 'POINT(0 0)'::geometry), (4, 'LINESTRING EMPTY'::geometry)) t(n, g) ORDER BY n
SELECT n, ST_Node(g) AS c1 FROM (VALUES (1, 'LINESTRING Z(0 0 0,2 2 2,0 2 4,2 0 6)'::geometry), (2, 'MULTILINESTRING((2 0,4 0),(0 0,2 0),(5 5,4 0))'::geometry), (3, 'LINESTRING(0 0,2 2)'::geometry)) t(n, g) ORDER BY n
SELECT n, ST_Split(a, b) AS c1 FROM (VALUES (1, 'LINESTRING(0 0,4 0,4 4)'::geometry, 'POINT(2 0)'::geometry), (2, 'LINESTRING ZM(0 0 0 0,4 0 4 8,4 4 0 0)'::geometry, 'MULTIPOINT(2 0,4 2,1 0,0 0,4 0)'::geometry), (3, 'LINESTRING(0 0,4 0)'::geometry, 'POINT(2 1e-13)'::geometry), (4, 'LINESTRING(0 0,3 1)'::geometry, 'POINT(1 0.3333333333333333)'::geometry), (5, 'MULTILINESTRING((0 0,4 0),(5 5,6 6))'::geometry, 'MULTILINESTRING((1 -1,1 1))'::geometry), (6, 'LINESTRING(0 0,4 0)'::geometry, 'POLYGON((1 -1,2 -1,2 1,1 -1))'::geometry)) t(n, a, b) ORDER BY n
SELECT ST_Area((ST_Dump(ST_Split('POLYGON((0 0,9 0,9 9,0 9,0 0),(2 2,4 2,4 4,2 4,2 2))'::geometry, 'LINESTRING(3 -1,3 10)'::geometry))).geom) AS area ORDER BY 1
SELECT ST_Split('LINESTRING(0 0,4 0)'::geometry, 'LINESTRING(1 0,2 0)'::geometry)
SELECT ST_Split('POLYGON((0 0,9 0,9 9,0 9,0 0))'::geometry, ST_Point(1, 0))
SELECT ST_Snap('LINESTRING(0 0,4 0)'::geometry, ST_Point(2, 0.1), 0.5) AS c1, ST_SharedPaths('LINESTRING(0 0,9 0)'::geometry, 'MULTILINESTRING((3 0,1 0),(5 0,6 0))'::geometry) AS c2

-- Offset curves
SELECT n, ST_OffsetCurve(g, -1) AS c1, ST_OffsetCurve(g, -1, 'join=bevel') AS c2, ST_OffsetCurve(g, -1, 'join=mitre mitre_limit=2.2') AS c3, ST_OffsetCurve(g, 0) AS c4 FROM (VALUES (1, 'LINESTRING Z(0 0 1,4 0 1,4 4 1)'::geometry), (2, 'MULTILINESTRING((0 0,4 0))'::geometry), (3, 'MULTILINESTRING((0 0,4 0),(0 0,0 4))'::geometry), (4, 'LINESTRING EMPTY'::geometry)) t(n, g) ORDER BY n
SELECT ST_OffsetCurve('LINESTRING(0 0,4 0)'::geometry, 1, 'endcap=flat')

-- Simplifying and smoothing
SELECT n, ST_Simplify(g, 1000, true) AS c1, ST_Simplify(g, 1000, false) AS c2, ST_SimplifyVW(g, 30) AS c3, ST_SetEffectiveArea(g) AS c4, ST_SetEffectiveArea(g, 2, 0) AS c5 FROM (VALUES (1, 'POLYGON((0 0,9 0,9 8,4 10,0 7,0 0),(1 1,1 2,3 3,2 1,1 1))'::geometry), (2, 'LINESTRING(3 1,3 4,4 0,0 2,4 2,3 3,2 0)'::geometry), (3, 'LINESTRING Z(0 0 0,1 0 4,2 0 0,3 1 0)'::geometry), (4, 'LINESTRING(0 0,1 1,2 0,0 0)'::geometry), (5, 'LINESTRING(0 0,1 1)'::geometry), (6, 'POINT(1 1)'::geometry)) t(n, g) ORDER BY n
SELECT n, ST_ChaikinSmoothing(g) AS c1, ST_ChaikinSmoothing(g, 2, true) AS c2 FROM (VALUES (1, 'LINESTRING Z(0 0 0,8 8 8,16 0 0)'::geometry), (2, 'POLYGON((0 0,9 0,9 8,4 10,0 7,0 0),(1 1,1 2,3 3,2 1,1 1))'::geometry), (3, 'GEOMETRYCOLLECTION(POINT(1 1),LINESTRING(0 0,8 8))'::geometry)) t(n, g) ORDER BY n
SELECT ST_ChaikinSmoothing('POLYGON((0 0,9 0,9 9,0 9,0 0))'::geometry, 6)

-- Measures along a line
SELECT n, ST_AddMeasure(g, 1, 5) AS c1 FROM (VALUES (1, 'MULTILINESTRING Z((0 0 1,2 0 9),(3 0 1,4 0 1,5 0 1))'::geometry), (2, 'LINESTRING(0 0,0 0,0 0)'::geometry), (3, 'LINESTRING EMPTY'::geometry)) t(n, g) ORDER BY n
SELECT n, ST_LocateAlong(g, 2) AS c1, ST_LocateAlong(g, 2, 1) AS c2, ST_LocateBetween(g, 2, 2) AS c3, ST_LocateBetween(g, 3, 1) AS c4 FROM (VALUES (1, 'LINESTRING M(0 0 0,2 0 2,4 0 2,6 0 4,8 0 0,9 0 1)'::geometry), (2, 'MULTILINESTRING M((0 0 0,2 0 2),(2 0 2,3 0 5))'::geometry), (3, 'MULTIPOINT M(0 0 2,1 1 7)'::geometry), (4, 'LINESTRING M EMPTY'::geometry)) t(n, g) ORDER BY n
SELECT n, ST_LocateBetweenElevations(g, 1, 3) AS c1 FROM (VALUES (1, 'POLYGON Z((0 0 0,4 0 4,4 4 4,0 4 0,0 0 0),(1 1 1,1 2 1,2 2 2,1 1 1))'::geometry), (2, 'GEOMETRYCOLLECTION Z(POINT Z(0 0 2),LINESTRING Z(0 0 0,4 0 4))'::geometry), (3, 'GEOMETRYCOLLECTION Z(POINT Z(0 0 2))'::geometry)) t(n, g) ORDER BY n
SELECT ST_LocateBetween('LINESTRING M(0 0 0,4 0 4,8 0 0)'::geometry, 1, 3, 1)
SELECT ST_LocateAlong('LINESTRING(0 0,4 0)'::geometry, 1)
SELECT n, ST_FilterByM(g, 3) AS c1, ST_FilterByM(g, NULL, 4, true) AS c2 FROM (VALUES (1, 'LINESTRING M(0 0 0,2 0 2,4 0 4)'::geometry), (2, 'MULTILINESTRING M((0 0 0,2 0 4),(1 1 4,2 2 4))'::geometry), (3, 'POLYGON M((0 0 4,4 0 4,4 4 4,2 5 0,0 0 4))'::geometry), (4, 'LINESTRING(0 0,2 0)'::geometry)) t(n, g) ORDER BY n
-- refused: SELECT ST_NPoints(ST_FilterByM('POLYGON M((0 0 0,4 0 4,4 4 4,2 5 4,0 4 4,0 0 0))'::geometry, 3))

-- Trajectories
SELECT n, ST_IsValidTrajectory(g) AS c1 FROM (VALUES (1, 'LINESTRING M(0 0 1,1 1 2)'::geometry), (2, 'LINESTRING M(0 0 1,1 1 1)'::geometry), (3, 'LINESTRING M EMPTY'::geometry), (4, 'LINESTRING(0 0,1 1)'::geometry), (5, 'POINT M(0 0 1)'::geometry)) t(n, g) ORDER BY n
SELECT n, ST_ClosestPointOfApproach(a, b) AS c1, ST_DistanceCPA(a, b) AS c2, ST_CPAWithin(a, b, 1) AS c3 FROM (VALUES (1, 'LINESTRING M(0 0 0,10 0 10)'::geometry, 'LINESTRING M(10 1 0,4 1 5,0 1 12)'::geometry), (2, 'LINESTRING M(0 0 1,1 1 2)'::geometry, 'LINESTRING M(0 0 3,1 1 4)'::geometry), (3, 'LINESTRING M(0 0 1,1 1 2)'::geometry, 'LINESTRING M(1 2 2,1 1 4)'::geometry), (4, 'LINESTRING ZM(0 0 3 3,1 1 3 4)'::geometry, 'LINESTRING M(0 0 3,1 1 4)'::geometry)) t(n, a, b) ORDER BY n
-- refused: SELECT ST_DistanceCPA('LINESTRING M(0 0 4,1 1 3)'::geometry, 'LINESTRING M(0 0 3,1 1 4)'::geometry)
-- postgres 18: -- refused: SELECT ST_LineExtend('LINESTRING Z(0 0 0,1 0 0,1 0 5)'::geometry, 1)
