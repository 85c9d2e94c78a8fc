INSERT INTO processed_events (event_key, consumer_group, topic, event_id, owner, done, expires_at, revision) VALUES
    ('277cb3b1-7847-8359-bd8d-1b74e023a991', 'billing', 'payments', 'done', 42, TRUE, 4102444800000, 1),
    ('4a521f04-6dfa-846b-b856-6ec394bfb72f', 'billing', 'payments', 'claimed', 42, FALSE, 4102444800000, 1),
    ('6c85d7f7-5aa6-815a-9605-2aa1251636f1', 'billing', 'payments', 'expired', 42, TRUE, 1700000000000, 1);
