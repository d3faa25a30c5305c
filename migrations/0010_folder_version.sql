-- It rises whenever a person's call has worked on the folder, so that open pages look again.
ALTER TABLE conversations ADD COLUMN folder_version BIGINT NOT NULL DEFAULT 0;
