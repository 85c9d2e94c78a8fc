# What docker-compose.yml runs. The delays are short, so that there is soon something to see.
brokers: [kafka:19092]

log:
  format: text

telemetry:
  listen: 0.0.0.0:9464 # inside the container; compose publishes it on loopback only

routes:
  - topic: order-placed
    group: billing
    partitions: 3
    delays: [1s, 2s, 4s]
    timeout: 5s
    dead_letters:
      - name: validation
        when: [400, 422]
    http:
      url: http://orders:8081/orders
