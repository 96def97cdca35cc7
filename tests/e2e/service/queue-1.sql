PRAGMA application_id = 1111904849;
PRAGMA user_version = 1;
CREATE TABLE job (
  id INTEGER PRIMARY KEY AUTOINCREMENT, token TEXT UNIQUE, state TEXT NOT NULL DEFAULT 'queued',
  manifest TEXT NOT NULL, text TEXT NOT NULL, output TEXT NOT NULL, report TEXT NOT NULL,
  user INTEGER NOT NULL, retrain INTEGER NOT NULL, submitted INTEGER NOT NULL, started INTEGER,
  finished INTEGER, exit_status INTEGER, attempts INTEGER NOT NULL DEFAULT 0,
  crashes INTEGER NOT NULL DEFAULT 0, cancelling INTEGER NOT NULL DEFAULT 0);
CREATE INDEX job_by_state ON job (state, output, id);
CREATE TABLE line (
  job INTEGER NOT NULL REFERENCES job ON DELETE CASCADE, number INTEGER NOT NULL,
  time INTEGER NOT NULL, severity TEXT NOT NULL, text TEXT NOT NULL,
  PRIMARY KEY (job, number)) WITHOUT ROWID;
INSERT INTO job VALUES (1, 'a1', 'succeeded', '/srv/nightly/m.json',
  '{"root":"in","images":["."],"output":"out","mode":"shuffle"}', '/srv/nightly/out',
  '/srv/nightly/out.report.json', 1000, 0, 1700000000, 1700000001, 1700000009, 0, 1, 0, 0);
INSERT INTO job VALUES (2, 'b2', 'running', '/srv/nightly/m.json',
  '{"root":"in","images":["."],"output":"out","mode":"shuffle"}', '/srv/nightly/out',
  '/srv/nightly/out.report.json', 1000, 0, 1700086400, 1700086401, NULL, NULL, 1, 0, 0);
INSERT INTO line VALUES (1, 1, 1700000002, 'warning', 'a line from an earlier night');
