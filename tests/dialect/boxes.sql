-- Text forms
SELECT 'BOX(4 3,0 0.5)'::box2d::text, 'BOX3D(0 0,1 1)'::box3d::text, 'BOX3D(1 2 3,4 5 6)'::box3d::box2d::text
SELECT 'BOX(0 0)'::box2d::text
SELECT pg_typeof(Box2D(ST_Point(1, 2)))::text, pg_typeof(ST_Point(1, 2)::box3d)::text
SELECT Box2D('POINT EMPTY'::geometry) IS NULL, ST_Expand('BOX(0 0,1 1)'::box2d, -2)::text
-- Casts to geometry
SELECT ST_AsText('BOX(0 0,1 1)'::box2d), ST_AsText('BOX(0 0,0 1)'::box2d), ST_AsText('BOX(1 1,1 1)'::box2d)
SELECT ST_AsText(b::box3d::geometry) FROM unnest(ARRAY['BOX3D(0 0 5,1 2 5)', 'BOX3D(0 0 0,0 2 3)', 'BOX3D(0 0 0,1 0 3)', 'BOX3D(0 0 0,0 0 3)']) b
-- refused: SELECT ST_AsText('BOX3D(0 0 0,1 2 3)'::box3d::geometry)
SELECT ST_XMin('BOX3D(1 2 3,4 5 6)'), ST_ZMax('BOX3D(1 2 3,4 5 6)'::box3d), ST_YMax('BOX(1 2,3 4)'::box2d)
SELECT ST_SRID(ST_Extent(g)), ST_SRID(ST_3DExtent(g)), ST_Extent(g)::text FROM (VALUES (ST_Point(1, 2, 4326)), (ST_Point(3, 5, 4326))) t(g)
-- A name that is both an aggregate and a function of an array
SELECT ST_AsText(ST_Collect(array_agg(ST_Point(i, i) ORDER BY i))), ST_AsText(ST_Collect(ST_Point(i, i) ORDER BY i)) FROM generate_series(1, 3) i
SELECT ST_AsText(ST_MakeLine(ARRAY[ST_Point(1, 1), NULL, ST_Point(2, 2)])), ST_AsText(ST_Collect(ARRAY['POINT(1 1)', 'POINT(2 2)']))
