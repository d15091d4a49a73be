-- A job record of format 1, with made-up counts. Never regenerate it: users hold such records.
BEGIN TRANSACTION;
CREATE TABLE jobs (
    tag TEXT PRIMARY KEY,      -- ours, and IBM's job tag: it finds a job whose id never came back
    key TEXT NOT NULL,         -- digest of circuit, values, shots, options and backend
    circuit TEXT NOT NULL,     -- digest of the logical circuit
    backend TEXT NOT NULL,     -- as asked for
    device TEXT NOT NULL,
    layout TEXT NOT NULL,      -- JSON: the device's qubit for each of the circuit's
    job_id TEXT,
    status TEXT NOT NULL,      -- submitting, submitted, done, failed, cancelled or lost
    cause TEXT,
    circuits INTEGER NOT NULL,
    shots INTEGER NOT NULL,
    seconds REAL NOT NULL,     -- the estimate, until IBM reports the usage
    budget TEXT,               -- id of the backend's budget
    run TEXT,                  -- id of the run's budget
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%d %H:%M:%S')),  -- UTC
    counts TEXT                -- JSON: for each circuit, outcome -> count
);
INSERT INTO "jobs" VALUES('qnb-0f935416fbe94a2fbfda7c6cd6e7b3aa','2c39c66494db0744b7e855b3fb132054b2b39f381a17a0c205540f1b4ee9d664','43db1862b658c101a3b346e03b5aebcc5dc410e8405c19a36b8ee26c9b784c1e','ibm_one','ibm_one','[4, 3]','9ba18fc5801c4042a82f66788d2108d4','done',NULL,1,100,2.035,'366c519e594d4d0c903ebc5bb6464237',NULL,'2027-01-02 15:59:29','[{"0":42,"1":8,"3":50}]');
CREATE INDEX jobs_by_key ON jobs (key);
COMMIT;
PRAGMA user_version = 1;
