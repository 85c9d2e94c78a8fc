CREATE TABLE IF NOT EXISTS "processed_events" (
    event_key      TEXT NOT NULL PRIMARY KEY,
    consumer_group VARCHAR(255) NOT NULL,
    topic          VARCHAR(255) NOT NULL,
    event_id       VARCHAR(255) NOT NULL,
    owner          BIGINT NOT NULL,
    done           BOOLEAN NOT NULL,
    expires_at     BIGINT NOT NULL,
    revision       BIGINT NOT NULL
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS "processed_events_expires_at" ON "processed_events" (expires_at);
