-- A journal in format 1, which every later Trimtab has to open. Never edit this file.
PRAGMA user_version = 1;
CREATE TABLE cluster (one INTEGER PRIMARY KEY CHECK (one = 1), cluster_id BLOB NOT NULL, begun REAL NOT NULL);
CREATE TABLE launches (key TEXT PRIMARY KEY, node_type TEXT NOT NULL, count INTEGER NOT NULL,
                       join_address TEXT NOT NULL, join_environment TEXT NOT NULL);
CREATE TABLE workers (key INTEGER PRIMARY KEY, provider TEXT NOT NULL, node_type TEXT NOT NULL,
                      definition INTEGER NOT NULL, state TEXT NOT NULL, created REAL NOT NULL, since REAL NOT NULL,
                      launch_key TEXT NOT NULL, machine_id TEXT NOT NULL, slice TEXT NOT NULL, leader INTEGER NOT NULL);
CREATE TABLE sizes (key TEXT PRIMARY KEY, definition INTEGER NOT NULL, size TEXT NOT NULL);
CREATE TABLE failures (key TEXT PRIMARY KEY, kind INTEGER NOT NULL, message TEXT NOT NULL, zone TEXT NOT NULL,
                       at REAL NOT NULL, count INTEGER NOT NULL);

INSERT INTO cluster VALUES (1, x'00ff41', 1700000000.25);
INSERT INTO launches VALUES ('key-1',
    '{"name": "tpu", "provider": "east", "instance_type": "v4-16", "quota_group": "q",
      "resources": {"memory": 4611686018427387903}, "leader_resources": {"head": 10000}, "labels": {"zone": "a"},
      "price": 0.1, "idle_timeout": null, "priority": -2, "min_workers": 2, "max_workers": 9223372036854775807,
      "hosts": 2, "launch": {"Disks": [1, 2.0, true, "it''s"]}}',
    4, 'head:6379', '{"RAY_AUTH_MODE": "token"}');
INSERT INTO workers VALUES (7, 'east', 'tpu', 4000000000, 'starting', 1700000001.5, 1700000002.5, 'key-1', '007', 's', 1);
INSERT INTO sizes VALUES ('tpu', 4000000000, '{"CPU": 75000}');
INSERT INTO failures VALUES ('tpu', 2, 'over quota', 'a', 1700000003.5, 3);
