# Every key. Only brokers, and each route's topic and group, are required.
# Durations take ms, s, m, h, d and w. ${NAME} and ${NAME:-default} work in any value.

brokers: [localhost:9092]
client_id: reprise # shown in the brokers' logs and quotas

# This section turns TLS on, unless enabled is false. Paths start at this file's folder.
tls:
  enabled: false
  # ca_file: certs/ca.pem         # default: the system's roots
  # cert_file: certs/client.pem   # with key_file, for mutual TLS
  # key_file: certs/client.key
  # server_name: kafka.internal   # default: each broker's host
  # insecure_skip_verify: false

# sasl:
#   mechanism: SCRAM-SHA-512      # or SCRAM-SHA-256, PLAIN, OAUTHBEARER
#   username: billing
#   password: ${KAFKA_PASSWORD}   # or password_file: /run/secrets/kafka
#   oauth:                        # for OAUTHBEARER, in place of username and password
#     token_url: https://login.example.com/oauth2/token
#     client_id: billing
#     client_secret: ${OAUTH_SECRET}  # or client_secret_file: /run/secrets/oauth
#     scopes: [kafka]
#     params: {audience: kafka}   # more fields for the token request
#     extensions: {logicalCluster: lkc-1}  # SASL extensions for the broker
#     tls: {ca_file: certs/ca.pem}

log:
  level: info # debug, info, warn or error
  format: json # default: text on a terminal, json elsewhere

telemetry:
  listen: 127.0.0.1:9464 # /metrics, /healthz and /readyz; or off

# A top-level key that starts with x- is yours, for settings that routes share.
x-defaults: &defaults
  concurrency: 32 # requests at once, over the whole route
  timeout: 1m # for each request
  drain: 20s # how long running requests may go on at shutdown or rebalance

routes:
  - <<: *defaults
    topic: order-placed
    group: billing
    partitions: 3 # creates the main topic if it is missing; default: it must exist
    start: earliest # where a new group begins; or latest
    former_groups: [invoicing] # earlier names of group, whose unfinished work it adopts

    delays: [10s, 1m, 10m] # one retry topic each
    attempts: 6 # deliveries, the first included; default: one more than delays
    jitter: 0.2 # adds up to this share of each delay; default: none
    give_up_after: 1d # from the first failure; default: never
    in_place: [200ms, 1s] # blocking retries within each delivery; default: none
    in_place_on: [409] # the statuses that get them; default: all that are retried
    no_retry_on: [501] # statuses that are permanent, beside most of 4xx
    dead_letters: # the first match wins; the rest go to order-placed.DLT
      - name: validation # order-placed-validation.DLT
        when: [400, 422]

    order: by-key # or by-partition, or strict, which also holds across retries
    stages: all # or main, or retries
    rate_limit: 500 # records a second from this process; default: no limit
    breaker: true # hold the route when many keys fail at once; default: false

    # instance_id: ${HOSTNAME}    # static membership; unique to each process
    session_timeout: 45s
    memory_bytes: 64MiB # records held in memory
    max_batch_bytes: 256MiB # what one Kafka batch may expand to

    http:
      url: http://localhost:8080/orders
      content_type: application/json # default: the record's, else application/json
      headers:
        X-Tenant: ${TENANT:-acme}
        # Authorization: Bearer ${ORDERS_TOKEN}
      # header_files: {X-Api-Key: /run/secrets/orders}
      # tls: {ca_file: certs/ca.pem}  # for https; the same keys as above

  # A route without http is handled by a Go program that loads this file. Here reprise
  # can still plan it, show its status and replay its dead letters.
  - topic: invoice-sent
    group: ledger
    delays: [1s, 2s, 4s]
    batch: {size: 100, wait: 50ms} # for a Go batch handler
    recoverer_headers: false # true writes Spring's kafka_dlt-* headers on dead letters
    names:
      preset: spring # or default, or per-group; a pattern below replaces the preset's
      retry: "{topic}-retry-{ms?}"
      dead_letter: "{topic}-{name}-dlt"
