package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/ory/dockertest/v3"
	"github.com/ory/dockertest/v3/docker"

	"github.com/reprise-kafka/reprise/scripts/localkafka"
)

// startContainer runs Apache's own image, with the settings that scripts/kafka gives one broker.
func startContainer(ctx context.Context) (broker, error) {
	pool, err := dockertest.NewPool("")
	if err != nil {
		return broker{}, err
	}
	pingCtx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := pool.Client.PingWithContext(pingCtx); err != nil {
		return broker{}, fmt.Errorf("no Docker engine answers: %w", err)
	}
	// The broker must advertise its port on the host, so Docker cannot be left to choose it.
	port, err := localkafka.FreePorts(ctx, 1)
	if err != nil {
		return broker{}, err
	}
	addr := "127.0.0.1:" + strconv.Itoa(port)
	container, err := pool.RunWithOptions(&dockertest.RunOptions{
		Repository:   "apache/kafka",
		Tag:          cmp.Or(os.Getenv("KAFKA_VERSION"), "4.4.0"),
		ExposedPorts: []string{"9092/tcp"},
		PortBindings: map[docker.Port][]docker.PortBinding{"9092/tcp": {{HostIP: "127.0.0.1", HostPort: strconv.Itoa(port)}}},
		Env: []string{
			"KAFKA_NODE_ID=1",
			"KAFKA_PROCESS_ROLES=broker,controller",
			"KAFKA_LISTENERS=HOST://:9092,CONTROLLER://:9093,INSIDE://:9094",
			"KAFKA_ADVERTISED_LISTENERS=HOST://" + addr + ",INSIDE://localhost:9094",
			"KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=HOST:PLAINTEXT,CONTROLLER:PLAINTEXT,INSIDE:PLAINTEXT",
			"KAFKA_INTER_BROKER_LISTENER_NAME=INSIDE",
			"KAFKA_CONTROLLER_LISTENER_NAMES=CONTROLLER",
			"KAFKA_CONTROLLER_QUORUM_VOTERS=1@localhost:9093",
			"KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR=1",
			"KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS=3",
			"KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR=1",
			"KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS=3",
			"KAFKA_TRANSACTION_STATE_LOG_MIN_ISR=1",
			"KAFKA_AUTO_CREATE_TOPICS_ENABLE=false",
			"KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS=0",
			"KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS=100",
		},
	})
	if err != nil {
		return broker{}, err
	}
	return broker{"a container", addr, 2 * time.Minute, container.Close}, nil
}
