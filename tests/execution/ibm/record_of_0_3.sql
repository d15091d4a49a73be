-- A job record as qnb 0.3.0 wrote it, against the mock of IBM's API. Never regenerate it.
BEGIN TRANSACTION;
CREATE TABLE caps (tag TEXT PRIMARY KEY, cap INTEGER NOT NULL);
INSERT INTO "caps" VALUES('qnb-40d9b43ea0174be895e744a16bb94086',33);
INSERT INTO "caps" VALUES('qnb-9d11341d27b94363b26c39569eaf33f1',33);
INSERT INTO "caps" VALUES('qnb-ae71aa880eb94234918b0afb3861e062',7);
INSERT INTO "caps" VALUES('qnb-a30c50d92b0f4de992fc649a9296cbe1',7);
INSERT INTO "caps" VALUES('qnb-9e1c0a06e7cc4f12be84054b4ffd074b',33);
INSERT INTO "caps" VALUES('qnb-a32e1c5cee3a44518d6be645e5fa7771',33);
INSERT INTO "caps" VALUES('qnb-dac17970c1944dc585e348c45a44fb6c',33);
INSERT INTO "caps" VALUES('qnb-1202b20b4f314f5ab10a7659869aa9f7',33);
INSERT INTO "caps" VALUES('qnb-4c5f08b7590c482c9174bc48f4d05fb4',33);
CREATE TABLE jobs (
    tag TEXT PRIMARY KEY,      -- ours, and IBM's job tag: it finds a job whose id never came back
    key TEXT NOT NULL,         -- digest of circuit, values, shots, options and backend
    circuit TEXT NOT NULL,     -- digest of the logical circuit, and any copies
    backend TEXT NOT NULL,     -- as asked for
    device TEXT NOT NULL,
    layout TEXT NOT NULL,      -- JSON: the device's qubit for each of the circuit's, copy by copy
    job_id TEXT,
    status TEXT NOT NULL,      -- submitting, submitted, done, failed, cancelled or lost
    cause TEXT,
    circuits INTEGER NOT NULL,
    shots INTEGER NOT NULL,
    seconds REAL NOT NULL,     -- the estimate, until IBM reports the usage of all with this tag
    budget TEXT,               -- id of the backend's budget
    run TEXT,                  -- id of the run's budget
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%d %H:%M:%S')),  -- UTC
    counts TEXT                -- JSON: for each row of values, outcome -> count
);
INSERT INTO "jobs" VALUES('qnb-40d9b43ea0174be895e744a16bb94086','2099a386ff66bb223b09c2c3ed04ef294c8fd400a22fbfa9e2bd8541e2e02d19','43db1862b658c101a3b346e03b5aebcc5dc410e8405c19a36b8ee26c9b784c1e','ibm_one','ibm_one','[4, 3]','fab6770bb4da44818cf8fa94fbdf79c2','done',NULL,6,100,2.1569205333333335,'41f3a9a6c6bc4190a1a2f45759ced473',NULL,'2027-01-10 11:59:44','[{"0":93,"1":5,"2":2},{"0":7,"1":4,"2":11,"3":78},{"0":16,"1":12,"2":3,"3":69},{"0":94,"1":4,"2":2},{"0":38,"1":15,"2":12,"3":35},{"0":95,"1":3,"2":2}]');
INSERT INTO "jobs" VALUES('qnb-9d11341d27b94363b26c39569eaf33f1','b9aa3ba47bc567c695333390386eaf418810b35273a53c6cca63f97da7a5d6c6','43db1862b658c101a3b346e03b5aebcc5dc410e8405c19a36b8ee26c9b784c1e','ibm_least_busy','ibm_one','[4, 3]','34d0f2adb302426cb264ddc1e1dc77af','done',NULL,6,100,2.1569205333333335,'9117080ccddd4795bd78e3ea5d47cf64',NULL,'2027-01-10 11:59:45','[{"0":94,"1":3,"2":3},{"0":38,"1":3,"2":11,"3":48},{"0":54,"1":3,"2":7,"3":36},{"0":97,"1":3},{"0":2,"1":15,"2":16,"3":67},{"0":92,"1":3,"2":5}]');
INSERT INTO "jobs" VALUES('qnb-ae71aa880eb94234918b0afb3861e062','29d9cd3f660cdc369dd423ede8e3fffb6369553a8f29f119217abf5cc9cad58d','43db1862b658c101a3b346e03b5aebcc5dc410e8405c19a36b8ee26c9b784c1e','ibm_one','ibm_one','[4, 3]','7941dadeb6a247aaa419b1f4ddc78b41','done',NULL,6,100,2.1569205333333335,'7e3b7bdea3aa4193ad0c783ed5ebeaf3',NULL,'2027-01-10 11:59:45','[{"0":98,"2":2},{"0":69,"1":11,"2":3,"3":17},{"0":78,"1":4,"2":9,"3":9},{"0":96,"1":2,"2":2},{"0":32,"1":19,"2":19,"3":30},{"0":93,"1":2,"2":5}]');
INSERT INTO "jobs" VALUES('qnb-a30c50d92b0f4de992fc649a9296cbe1','1d3aab8593cff3b48c6936d3e63911e9a3d34ae0beb960f9bb564ff2eca43108','43db1862b658c101a3b346e03b5aebcc5dc410e8405c19a36b8ee26c9b784c1e','ibm_one','ibm_one','[4, 3]','281e9062bf344b23bec7213c72237b7d','done',NULL,6,100,2.1569205333333335,'68b72beae52f45cab452ba29014956c8',NULL,'2027-01-10 11:59:45','[{"0":97,"1":2,"2":1},{"0":84,"1":15,"2":1},{"0":89,"2":11},{"0":95,"1":1,"2":3,"3":1},{"0":73,"1":10,"2":15,"3":2},{"0":97,"1":3}]');
INSERT INTO "jobs" VALUES('qnb-9e1c0a06e7cc4f12be84054b4ffd074b','f2ff3b815a066a1a996d52f254958bb0989f3b47a83a17ca1595ebf7a9bc2e81','43db1862b658c101a3b346e03b5aebcc5dc410e8405c19a36b8ee26c9b784c1e:2','ibm_one','ibm_one','[[3, 4], [0, 1]]','830a9abd8ea04b2ab9fc47b4a1c4b5d0','done',NULL,3,100,2.0784816,'c6d3ecec92dc45699f442f05b31732e1',NULL,'2027-01-10 11:59:46','[{"0":96,"1":3,"2":1},{"0":6,"1":6,"2":13,"3":75},{"0":13,"1":13,"2":9,"3":65},{"0":98,"1":2},{"0":39,"1":18,"2":12,"3":31},{"0":97,"1":1,"2":2}]');
INSERT INTO "jobs" VALUES('qnb-a32e1c5cee3a44518d6be645e5fa7771','f298b26602cc2faea221cb01fbc5d6f2db3ea9e057d08205377b4806b7597dfa','fea7b3d7300e533c38539528ea56cefc2ee39aec431625d5cef1cf95a5165960','ibm_one','ibm_one','[4, 3]','b2ba743bff884662a26bb15c16cf3e1d','done',NULL,9,100,2.2354128,'33a6b4e3e5ac468ba061ba51830ffb90',NULL,'2027-01-10 11:59:46','[{"0":23,"1":5,"2":10,"3":62},{"0":16,"1":29,"2":18,"3":37},{"0":25,"1":19,"2":32,"3":24},{"0":89,"2":3,"3":8},{"0":24,"1":28,"2":19,"3":29},{"0":24,"1":26,"2":26,"3":24},{"0":23,"1":12,"2":11,"3":54},{"0":23,"1":7,"2":7,"3":63},{"0":24,"1":25,"2":24,"3":27}]');
INSERT INTO "jobs" VALUES('qnb-7de2999df23d4b07a310d9c0a93f7983','5d3fb8656cdc51f9100a4c14d02c60199070f1971f8871dcff115e8ee7048b21','43db1862b658c101a3b346e03b5aebcc5dc410e8405c19a36b8ee26c9b784c1e','runtime:fake_manila','fake_manila','[4, 3]','ae791c50-bd64-4f7a-a45f-dceba6cd0468','done',NULL,6,100,0.0,'f9459f7072db45888a99c36b194857cc',NULL,'2027-01-10 11:59:47','[{"0":125,"1":3},{"0":8,"1":3,"2":16,"3":101},{"0":20,"1":15,"2":5,"3":88},{"0":123,"1":2,"2":3},{"0":49,"1":23,"2":15,"3":41},{"0":118,"1":8,"2":1,"3":1}]');
INSERT INTO "jobs" VALUES('qnb-dac17970c1944dc585e348c45a44fb6c','7142b1918a4ddf794233d46b620cd4ff209ca7e4a34f55ca51d4e5e97c058176','dc4cfdbfc83d7bc23c6c86f285d3799bdaf1b35a1ecc254534dbe01099d656c9:auto','ibm_least_busy','ibm_one','[[3, 4], [0, 1]]','68f271af63824028b3de336d0cf91eca','done',NULL,9,384,2.901920768,'eac2cdcb5ea4417da32cc9c74fc87ed2',NULL,'2027-01-10 11:59:52','[{"0":61,"1":149,"2":59,"3":115},{"0":350,"1":20,"2":14},{"0":101,"1":105,"2":97,"3":81},{"0":320,"1":6,"2":57,"3":1},{"0":176,"1":121,"2":43,"3":44},{"0":94,"1":101,"2":102,"3":87},{"0":99,"1":13,"2":241,"3":31},{"0":277,"1":81,"2":21,"3":5},{"0":86,"1":96,"2":110,"3":92},{"0":204,"1":22,"2":135,"3":23},{"0":291,"1":78,"2":9,"3":6},{"0":84,"1":106,"2":89,"3":105},{"0":203,"1":142,"2":22,"3":17},{"0":302,"1":13,"2":65,"3":4},{"0":91,"1":97,"2":95,"3":101},{"0":244,"1":135,"2":4,"3":1},{"0":188,"1":3,"2":189,"3":4},{"0":96,"1":101,"2":86,"3":101}]');
INSERT INTO "jobs" VALUES('qnb-1202b20b4f314f5ab10a7659869aa9f7','c919a95786961e11d8fd6eace389b6a096cff0248374cb7607f0a61c145a5808','43db1862b658c101a3b346e03b5aebcc5dc410e8405c19a36b8ee26c9b784c1e','ibm_one','ibm_one','[4, 3]','c3f5121cb21c4fafa6cb267869abcde4','failed','It ran into its max_execution_time (error 1305), and IBM charges for that time. The next attempt gets at least twice as long.',6,100,33.0,'35ce215e871d43b9be02b4ce97104b16',NULL,'2027-01-10 11:59:52',NULL);
INSERT INTO "jobs" VALUES('qnb-4c5f08b7590c482c9174bc48f4d05fb4','51ba6c376ed77d1f3e5b1b9cb35dd95489e3402b7c96b1104ce385ff418e63d2','43db1862b658c101a3b346e03b5aebcc5dc410e8405c19a36b8ee26c9b784c1e','ibm_one','ibm_one','[4, 3]','d1ee14051d084ab9a3ba7bf20ad1c609','done',NULL,6,100,2.1536117333333333,'053953f282214cfca7da1ba8b2d75525',NULL,'2027-01-10 11:59:53','[{"0":97,"1":3},{"0":36,"1":7,"2":6,"3":51},{"0":30,"1":11,"2":6,"3":53},{"0":98,"1":2},{"0":7,"1":24,"2":19,"3":50},{"0":96,"1":2,"2":2}]');
CREATE TABLE quotes (fit TEXT, circuit TEXT, device TEXT, tariff TEXT, PRIMARY KEY (fit, circuit));
INSERT INTO "quotes" VALUES('246f4ce07cbeffd9347124e846cb9c8ba649002113beec21030f8879b5000b6d','fb8b9320c28c55932cdafc66002e0f451026a30273e139178b2affa88a163205:auto','ibm_one','[0.0002554222222222222, 2, 5.514666666666666e-06, 70, null]');
INSERT INTO "quotes" VALUES('246f4ce07cbeffd9347124e846cb9c8ba649002113beec21030f8879b5000b6d','dc4cfdbfc83d7bc23c6c86f285d3799bdaf1b35a1ecc254534dbe01099d656c9:auto','ibm_one','[0.0002554577777777778, 2, 5.514666666666666e-06, 72, null]');
CREATE TABLE unsettled (tag TEXT PRIMARY KEY);
INSERT INTO "unsettled" VALUES('qnb-4c5f08b7590c482c9174bc48f4d05fb4');
CREATE INDEX jobs_by_key ON jobs (key);
COMMIT;
PRAGMA user_version = 1;
