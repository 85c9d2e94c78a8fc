CREATE TABLE IF NOT EXISTS `processed_events` (
    event_key      CHAR(36) CHARACTER SET ascii COLLATE ascii_bin NOT NULL PRIMARY KEY,
    consumer_group VARCHAR(255) NOT NULL,
    topic          VARCHAR(255) NOT NULL,
    event_id       VARCHAR(255) NOT NULL,
    owner          BIGINT NOT NULL,
    done           BOOLEAN NOT NULL,
    expires_at     BIGINT NOT NULL,
    revision       BIGINT NOT NULL,
    INDEX `processed_events_expires_at` (expires_at)
) ENGINE=InnoDB;
