-- 1 if an admin has edited the persona while this change to it was waiting.
ALTER TABLE proposals ADD COLUMN edited_meanwhile BIGINT NOT NULL DEFAULT 0;
-- The admin who was last told that approving would undo that edit, or 0.
ALTER TABLE proposals ADD COLUMN warned BIGINT NOT NULL DEFAULT 0;
