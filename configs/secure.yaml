# A managed cluster and an endpoint that needs a token. No secret is in this file:
# it needs KAFKA_PASSWORD and ORDERS_TOKEN in the environment.
brokers: [kafka-1.example.com:9093, kafka-2.example.com:9093]

tls:
  enabled: true

sasl:
  mechanism: SCRAM-SHA-512
  username: billing
  password: ${KAFKA_PASSWORD}

routes:
  - topic: order-placed
    group: billing
    delays: [10s, 1m, 10m, 1h]
    jitter: 0.2
    timeout: 10s
    http:
      url: https://billing.example.com/orders
      headers:
        Authorization: Bearer ${ORDERS_TOKEN}
