-- Boundaries
SELECT ST_Boundary('POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))'::geometry)
SELECT ST_AsText(ST_Boundary('MULTILINESTRING((0 0,1 1),(1 1,2 0),(1 1,5 5),(7 7,8 8,9 7,7 7),(2 0,3 3))'::geometry))
SELECT ST_AsText(ST_Boundary('MULTILINESTRING Z((0 0 0,1 1 1),(1 1 2,2 0 0))'::geometry))
SELECT ST_AsText(ST_Boundary('LINESTRING M(0 0 0,1 1 1,0 0 1)'::geometry))
SELECT ST_AsText(ST_Boundary('GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(0 0,4 0),POLYGON((0 0,4 0,4 3,0 0)))'::geometry))
SELECT ST_AsText(ST_Boundary('POLYGON EMPTY'::geometry)), ST_AsText(ST_Boundary('MULTIPOLYGON EMPTY'::geometry)) AS multi
-- Buffer styles
SELECT ST_Normalize(ST_Buffer('LINESTRING(0 0,4 0,4 3)'::geometry, 1, 'endcap=flat join=mitre'))
SELECT ST_Area(ST_Buffer('LINESTRING(0 0,4 0,4 3)'::geometry, 1, ' endcap=square  join=bevel'))
SELECT ST_Normalize(ST_Buffer('LINESTRING(0 0,4 0)'::geometry, 1, 'side=right'))
SELECT ST_Normalize(ST_Buffer('LINESTRING(0 0,4 0)'::geometry, -1, 'side=left'))
SELECT ST_NPoints(ST_Buffer(ST_Point(0, 0), 1, 'quad_segs=2')), ST_NPoints(ST_Buffer(ST_Point(0, 0), 1, '')) AS plain
SELECT ST_NPoints(ST_Buffer(ST_Point(0, 0), 1, options => 'quad_segs=3,join=mitre'))
SELECT ST_AsText(ST_Buffer('POINT Z EMPTY'::geometry, 1, 'endcap=flat'))
SELECT ST_Buffer(ST_Point(0, 0), 1, 'endcap=FLAT')
SELECT ST_Buffer(ST_Point(0, 0), 1, 'quad_segs=')
-- Grids
SELECT ST_Normalize(ST_Intersection(ST_MakeEnvelope(0, 0, 2.2, 2.2), ST_MakeEnvelope(1, 1, 3, 3), gridsize => 0.5))
SELECT ST_Normalize(ST_Difference(ST_MakeEnvelope(0, 0, 2.2, 2.2), ST_MakeEnvelope(1, 1, 3, 3), -1))
SELECT ST_Union(ST_Point(1.4, 1.4), 'POINT EMPTY'::geometry, 1)
SELECT ST_Area(ST_SymmetricDifference(ST_MakeEnvelope(0, 0, 2, 2), ST_MakeEnvelope(1, 1, 3, 3)))
SELECT size, ST_Area(ST_Union(ST_MakeEnvelope(i, 0, i + 1.2, 1), size)) FROM generate_series(0, 2) i, (VALUES (1), (0), (NULL)) t(size) GROUP BY size ORDER BY size
SELECT ST_AsText(ST_ReducePrecision('LINESTRING(0 0,0.1 0.1)'::geometry, 1)), ST_ReducePrecision(ST_Point(1.5, 2.6), 0) AS same
-- Polygons from lines
SELECT ST_Normalize(ST_Polygonize(geom)) FROM (VALUES ('LINESTRING(0 0,4 0,4 3)'::geometry), (NULL), ('LINESTRING(4 3,0 0)'::geometry)) t(geom)
SELECT ST_Polygonize(ARRAY[NULL::geometry]), ST_BuildArea('LINESTRING(0 0,1 1)'::geometry)
SELECT ST_AsEWKT(ST_BdMPolyFromText('MULTILINESTRING((0 0,4 0,4 3,0 0))', 4326))
SELECT ST_BdPolyFromText('MULTILINESTRING((0 0,4 0,4 3,0 0),(5 5,6 5,6 6,5 5))', 0)
-- Hulls and triangles
SELECT ST_Area(ST_ConcaveHull('MULTIPOINT(0 0,9 0,8 7,5 2,1 8)'::geometry, 1, true))
-- postgres 18: SELECT ST_Area(ST_ConcaveHull('MULTIPOLYGON(((0 0,9 0,9 1,1 1,1 9,0 9,0 0)),((12 0,14 0,14 5,12 0)))'::geometry, 0.5))
SELECT ST_Normalize(ST_SimplifyPolygonHull('POLYGON((0 0,9 0,8 7,5 2,1 8,0 0))'::geometry, 0.3, is_outer => false))
SELECT ST_Normalize(ST_DelaunayTriangles('MULTIPOINT(0 0,9 0,8 7,5 2)'::geometry, 0, 1))
-- refused: SELECT ST_AsText(ST_DelaunayTriangles('MULTIPOINT(0 0,9 0,8 7)'::geometry, 0, 2))
SELECT ST_Normalize(ST_VoronoiPolygons('MULTIPOINT(0 0,1 0)'::geometry, 0, ST_Point(10.1, 10.1)))
SELECT ST_AsText(ST_VoronoiLines(ST_Point(1, 1))), ST_VoronoiPolygons(NULL::geometry)
SELECT ST_VoronoiPolygons('MULTIPOINT(0 0,1 0)'::geometry, -1)
-- Circles and medians
SELECT center, radius FROM ST_MinimumBoundingRadius('POLYGON((0 0,9 0,8 7,5 2,1 8,0 0))'::geometry)
SELECT ST_AsText(center), radius FROM ST_MinimumBoundingRadius('POLYGON EMPTY'::geometry)
SELECT ST_Area(ST_MinimumBoundingCircle('MULTIPOINT(0 0,9 0,4 7)'::geometry)), ST_MinimumBoundingCircle('MULTIPOINT(1 1,1 1)'::geometry)
SELECT ST_MinimumBoundingCircle('MULTIPOINT(0 0,1 0)'::geometry, 0)
-- postgres 18: SELECT (ST_MaximumInscribedCircle('POLYGON((0 0,9 0,8 7,5 2,1 8,0 0))'::geometry)).radius
-- postgres 18: SELECT * FROM ST_LargestEmptyCircle('MULTIPOINT(0 0,1 1,3 0)'::geometry, 0.01, ST_MakeEnvelope(0, 0, 5, 4))
SELECT ST_GeometricMedian('MULTIPOINT(0 0,1 1,1 -1,1 0,-3 0)'::geometry)
SELECT ST_GeometricMedian('MULTIPOINT ZM(0 0 1 1,9 1 2 2,4 8 0 2)'::geometry, 0.001)
SELECT ST_GeometricMedian('MULTIPOINT(0 0,1 1,5 0)'::geometry, NULL, 1)
SELECT ST_GeometricMedian('MULTIPOINT(0 0,1 1,5 0)'::geometry, NULL, 1, true)
SELECT ST_GeometricMedian('MULTIPOINT M(0 0 -1,1 1 1)'::geometry)
-- Cutting
SELECT ST_Normalize(piece) FROM ST_Subdivide('POLYGON((0 0,10 0,10 9,0 9,0 0),(1 1,2 1,2 2,1 2,1 1),(6 6,7 6,7 7,6 7,6 6))'::geometry, 8) piece
-- postgres 18: SELECT count(*), sum(ST_Area(piece)), max(ST_NPoints(piece)) FROM ST_Subdivide(ST_Buffer(ST_Point(0.3, 0.1), 10), 10) piece
SELECT round(sum(ST_Length(piece))::numeric, 6), max(ST_NPoints(piece)) <= 5 FROM (SELECT ST_Subdivide('LINESTRING(0.1 0,1 3,2 0,4 3,7 0,9 3,10.3 1)'::geometry, 5) AS piece) pieces
SELECT ST_Subdivide('GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(0 0,4 0))'::geometry)
SELECT ST_Subdivide('POINT EMPTY'::geometry)
SELECT ST_Subdivide(ST_Point(1, 1), 4)
SELECT ST_AsText(ST_ClipByBox2D(ST_Point(9, 9), 'BOX(0 0,5 5)'::box2d))
SELECT ST_ClipByBox2D(ST_MakeEnvelope(0, 0, 5, 5), 'BOX(1 1,1 5)'::box2d)
-- postgres 18: SELECT ST_AsText(ST_ClipByBox2D(ST_Point(0, 1), ST_MakeEnvelope(0, 0, 5, 5)))
SELECT ST_Normalize(ST_WrapX(ST_MakeEnvelope(0, 0, 10, 5), 2, 10))
SELECT ST_Normalize(ST_WrapX('MULTILINESTRING((0 0,4 0),(5 5,6 6))'::geometry, 2, -10))
SELECT ST_WrapX('MULTIPOINT(0 0,2 0,4 0)'::geometry, 2, 10)
-- Coverages
-- postgres 18: SELECT ST_Normalize(ST_CoverageUnion(ST_MakeEnvelope(i, 0, i + 1, 1))) FROM generate_series(0, 2) i
-- postgres 18: SELECT id, ST_CoverageSimplify(geom, 1, false) OVER (ORDER BY id) FROM (VALUES (1, 'POLYGON((0 0,5 0,5.1 2,5 4,0 4,0 0))'::geometry), (2, NULL), (3, ST_Point(1, 1)), (4, 'POLYGON((5 0,9 0,9 4,5 4,5.1 2,5 0))'::geometry)) t(id, geom) ORDER BY id
-- postgres 18: SELECT i, ST_CoverageInvalidEdges(ST_MakeEnvelope(i * i, 0, i * i + 2, 1)) OVER () FROM generate_series(0, 2) i ORDER BY i
-- postgres 18: SELECT i, ST_Area(ST_CoverageClean(ST_MakeEnvelope(i, 0, 2 * i + 2, 1), 0, -1, 'merge_max_area') OVER ()) FROM generate_series(0, 1) i ORDER BY i
-- Aggregates that take two rows at a time
SELECT ST_AsText(ST_MemCollect(ST_Point(i, i) ORDER BY i)) FROM generate_series(1, 4) i
-- refused: SELECT ST_NPoints(ST_MemCollect(ST_Point(i, i))) FROM generate_series(1, 40) i
SELECT ST_AsText(ST_MemUnion(geom)) FROM (VALUES ('POINT ZM (1 2 3 4)'::geometry), (NULL)) t(geom)
-- Validity
SELECT valid, reason, location FROM ST_IsValidDetail('POLYGON((0 0,2 2,2 0,0 2,0 0))'::geometry)
SELECT * FROM ST_IsValidDetail(ST_Point(1, 1))
SELECT flags, ST_IsValid(geom, flags), ST_IsValidReason(geom, flags) FROM (VALUES ('POLYGON((0 0,4 0,4 4,2 4,3 2,1 2,2 4,0 4,0 0))'::geometry)) t(geom), generate_series(0, 1) flags ORDER BY flags
SELECT ST_AsText(ST_MakeValid('LINESTRING(0 0,0 0)'::geometry, 'method=structure'))
SELECT ST_AsText(ST_MakeValid('LINESTRING(0 0,0 0)'::geometry, 'METHOD=structure keepcollapsed=true'))
SELECT ST_MakeValid(ST_Point(0, 0), 'method=other')
SELECT ST_IsRing('LINESTRING Z(0 0 0,1 0 0,1 1 0,0 0 1)'::geometry), ST_IsRing('POLYGON EMPTY'::geometry) AS empty
SELECT ST_IsRing(ST_Point(0, 0))
SELECT ST_MinimumClearance(ST_Point(0, 0)), ST_AsText(ST_MinimumClearanceLine(ST_Point(0, 0)))
-- postgres 18: SELECT rule, ST_Relate('MULTILINESTRING((0 0,1 1),(1 1,2 0))'::geometry, ST_Point(1, 1), rule) FROM generate_series(1, 4) rule ORDER BY rule
SELECT ST_RelateMatch('101202fff', 'TTTTTTFFF'), ST_RelateMatch('101202FFF', 'TTTTTTfff') AS lower_pattern
SELECT ST_RelateMatch('101202FFF', 'TTT')
-- Random points
SELECT ST_NumGeometries(points), ST_Covers(area, points) FROM (SELECT area, ST_GeneratePoints(area, 50) AS points FROM (VALUES ('POLYGON((0 0,9 0,8 7,5 2,1 8,0 0))'::geometry)) t(area)) drawn
SELECT count(DISTINCT ST_AsText(ST_GeneratePoints(ST_MakeEnvelope(0, 0, 1, 1), 20))) FROM generate_series(1, 3)
SELECT n, ST_NumGeometries(ST_GeneratePoints('MULTIPOLYGON(((0 0,1 0,1 1,0 0)),((2 0,3 0,3 1,2 0)))'::geometry, n)) FROM generate_series(2, 5) n ORDER BY n
SELECT ST_GeneratePoints(ST_MakeEnvelope(0, 0, 1, 1), 0)
-- refused: SELECT ST_GeneratePoints(ST_MakeEnvelope(0, 0, 1, 1), 2, 42)
-- A field of a record, written as a call
SELECT reason(ST_IsValidDetail(g)), location(ST_IsValidDetail(g)) FROM (VALUES ('POLYGON((0 0,1 1,1 0,0 1,0 0))'::geometry)) v(g)
SELECT geom(ST_Dump('MULTIPOINT(1 2,3 4)'::geometry))
