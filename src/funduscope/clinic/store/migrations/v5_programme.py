"""Following referrals up, each camera's check and calibration, and what keeps the quality report quick."""

SCHEMA = """
CREATE TABLE referral_steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    step TEXT NOT NULL, date TEXT NOT NULL, outcome TEXT, recall TEXT, note TEXT NOT NULL,
    who TEXT NOT NULL, time TEXT NOT NULL,
    urgency INTEGER NOT NULL, due TEXT NOT NULL,  -- the exam's, when the step was recorded
    struck_out_by TEXT
);
CREATE INDEX steps_of_exam ON referral_steps (exam_id);

CREATE TABLE patient_marks (
    patient_id INTEGER PRIMARY KEY REFERENCES patients ON DELETE CASCADE,
    mark TEXT NOT NULL, date TEXT NOT NULL
);

CREATE TABLE camera_checks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    camera TEXT NOT NULL, model TEXT NOT NULL,
    calibration TEXT,  -- NULL where the camera keeps the model's own
    figures TEXT NOT NULL, validated INTEGER NOT NULL,
    who TEXT NOT NULL, time TEXT NOT NULL,
    stands INTEGER NOT NULL DEFAULT 1
);
CREATE UNIQUE INDEX one_check_stands ON camera_checks (camera, model) WHERE stands;

CREATE INDEX photos_by_origin ON photos (site, camera, exam_id);
CREATE INDEX signatures_in_brief ON signatures (exam_id, version, time, grader);
CREATE INDEX signatures_by_time ON signatures (time);

ALTER TABLE exams ADD COLUMN ungradable INTEGER NOT NULL DEFAULT 0;  -- of either eye
UPDATE exams SET ungradable = 1
    WHERE id IN (SELECT exam_id FROM assessments WHERE json_extract(worded, '$.status') = 'ungradable');
CREATE TRIGGER copy_ungradable AFTER UPDATE OF worded ON assessments BEGIN
    UPDATE exams SET ungradable = json_extract(new.worded, '$.status') IS 'ungradable' WHERE id = new.exam_id;
END;
"""
