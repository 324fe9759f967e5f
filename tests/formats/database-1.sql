-- A database of format 1, with a row of each kind. Never edit this: add a file for the next format.
PRAGMA application_id = 0x61776462;
PRAGMA user_version = 1;
CREATE TABLE kernels(target TEXT NOT NULL, entry TEXT NOT NULL, defines TEXT NOT NULL,
  source INTEGER NOT NULL, compiler TEXT NOT NULL, used INTEGER NOT NULL,
  checksum INTEGER NOT NULL, code BLOB NOT NULL, UNIQUE(target, entry, defines, source, compiler));
CREATE TABLE layers(target TEXT NOT NULL, layer TEXT NOT NULL,
  PRIMARY KEY(target, layer)) WITHOUT ROWID;
CREATE TABLE problems(id INTEGER PRIMARY KEY, device TEXT NOT NULL, line TEXT NOT NULL,
  layer TEXT NOT NULL, size REAL NOT NULL, UNIQUE(device, line));
CREATE INDEX problems_by_layer ON problems(device, layer, size);
CREATE TABLE timings(problem INTEGER NOT NULL, solver TEXT NOT NULL, config TEXT NOT NULL,
  revision INTEGER NOT NULL, microseconds REAL, estimate REAL NOT NULL,
  workspace INTEGER NOT NULL, PRIMARY KEY(problem, solver, config)) WITHOUT ROWID;

INSERT INTO kernels VALUES('gfx90a', 'entry', 'A=''1'' ', 7, 'hiprtc 1', 2460000,
  3429700984496997311, x'010207');
INSERT INTO layers VALUES('gfx90a', 'conv 0 f16 g1 c8 k16 last000 1/1/1 3/2/1 3/1/1');
INSERT INTO problems VALUES(1, 'Some card, gfx90a, 104',
  'convfp16 -n 2 -c 8 -H 5 -W 6 -k 16 -y 3 -x 3 -p 1 -q 1 -u 2 -v 1 -l 1 -j 1 -m conv -g 1 -F 1',
  'conv 0 f16 g1 c8 k16 last000 1/1/1 3/2/1 3/1/1', 36.0);
INSERT INTO timings VALUES(1, 'direct', 'rows=1', 1, 12.5, 10.0, 0),
  (1, 'direct', 'rows=2', 1, NULL, 900.0, 0), (1, 'direct', 'rows=3', 1, 9e999, 11.0, 256);
