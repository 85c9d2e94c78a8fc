# The usual starting point. Check it with `reprise validate`, then `reprise run`.
# reference.yaml, beside this file, shows every key.
brokers: [localhost:9092]

routes:
  - topic: order-placed
    group: billing
    # Create the topic, with this many partitions, if it is missing.
    partitions: 3
    # One retry topic for each delay. What still fails goes to order-placed.DLT.
    delays: [10s, 1m, 10m]
    http:
      url: http://localhost:8080/orders
