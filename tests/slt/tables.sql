CREATE TABLE zones (id int, "Name" text, reach float8, geom geometry(Geometry, 4326));
INSERT INTO zones VALUES
  (1, 'west', 1, 'POLYGON((0 0, 4 0, 4 4, 0 4, 0 0), (1 1, 2 1, 2 2, 1 2, 1 1))'),
  (2, 'East', 2, 'POLYGON((4 0, 8 0, 8 4, 4 4, 4 0))'),
  (3, 'far', 0, 'POLYGON((20 20, 22 20, 20 22, 20 20))'),
  (4, 'empty', 9, 'POLYGON EMPTY'),
  (5, NULL, NULL, NULL);
CREATE INDEX ON zones USING gist (geom);

-- No SRID, so it goes with any.
CREATE TABLE sites (id bigint, kind text, at timestamp, geom geometry(Point));
INSERT INTO sites VALUES
  (1, 'a', '2026-01-01 08:00', 'POINT(3 3)'),
  (2, 'a', '2026-01-01 09:00', 'POINT(4 2)'),
  (3, 'b', '2026-01-01 10:30', 'POINT(1.5 1.5)'),
  (4, 'b', '2026-01-02 08:00', 'POINT(7 1)'),
  (5, 'b', '2026-01-02 08:00', 'POINT(7 1)'),
  (6, 'a', NULL, 'POINT(10 1)'),
  (7, NULL, '2026-01-01 08:00', 'POINT EMPTY'),
  (8, 'a', '2026-01-01 08:00', NULL);
CREATE INDEX ON sites USING gist (geom);

CREATE TABLE roads (id smallint, opened date, geom geometry(LineString, 4326));
INSERT INTO roads VALUES
  (1, '2025-12-31', 'LINESTRING(-1 3, 9 3)'),
  (2, '2026-01-02', 'LINESTRING(4 0, 4 4)'),
  (3, '2026-01-03', 'LINESTRING(5 1, 7 1)');

CREATE TABLE ports (name text, place geography(Point));
INSERT INTO ports VALUES
  ('east', 'POINT(179.9 0)'), ('west', 'POINT(-179.9 0)'), ('pole', 'POINT(0 89.9)'), ('beyond', 'POINT(180 89.9)');
CREATE INDEX ON ports USING gist (place)
