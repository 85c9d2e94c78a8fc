# Kafka, reprise and its console, a flaky order endpoint and a producer: docker compose up --build
# docs/compose.md is the tour.
name: reprise

x-health: &health
  interval: 2s
  timeout: 2s
  retries: 30

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # The containers use kafka:19092, and your own programs 127.0.0.1:9092.
      KAFKA_LISTENERS: INTERNAL://0.0.0.0:19092,HOST://0.0.0.0:9092,CONTROLLER://kafka:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 3
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s

  orders:
    build: &samples {context: ., dockerfile: scripts/Dockerfile, target: samples}
    command: [orders, -listen, "0.0.0.0:8081"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:8081/healthz"]

  reprise:
    build: &reprise {context: ., dockerfile: scripts/Dockerfile, target: reprise}
    command: [run]
    volumes: &config ["./configs/compose.yaml:/etc/reprise/reprise.yaml:ro"]
    ports: ["127.0.0.1:9464:9464"]
    read_only: true
    stop_grace_period: 45s # longer than the drain, so that nothing is delivered twice
    depends_on:
      kafka: {condition: service_healthy}
      orders: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:9464/readyz"]

  console:
    build: *reprise
    command: [console, --listen, "0.0.0.0:9465", --writable, --random-password] # docker compose logs console
    environment: [REPRISE_CONSOLE_PASSWORD] # yours instead, if it is set
    volumes: *config
    ports: ["127.0.0.1:9465:9465"]
    read_only: true
    depends_on:
      reprise: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:9465/healthz"]

  producer:
    build: *samples
    command: [producer, -brokers, "kafka:19092", -every, 500ms]
    depends_on:
      reprise: {condition: service_healthy} # reprise creates the topic

volumes:
  kafka:
