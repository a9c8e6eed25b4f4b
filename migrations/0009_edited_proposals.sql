-- 1 if an admin has edited the persona while this change to it was waiting, and no approver has been warned of that yet.
ALTER TABLE proposals ADD COLUMN edited_meanwhile BIGINT NOT NULL DEFAULT 0;
