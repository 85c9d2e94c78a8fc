// Realkafka runs the test suite on real Apache Kafka, with the build tag realkafka.
//
//	go run ./scripts/realkafka [go test flags] [packages]
//
// The broker is the one in REPRISE_TEST_BROKERS, else a container, else Maven's
// jars through scripts/kafka. KAFKA_VERSION chooses the release of the last two.
// Without a broker it fails.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/scripts/localkafka"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("realkafka: ")
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) (err error) {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	b, err := findBroker(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.stop()) }()
	if err := b.await(ctx); err != nil {
		return fmt.Errorf("no answer from %s at %s: %w", b.source, b.addrs, err)
	}
	log.Printf("testing on %s at %s", b.source, b.addrs)

	test := exec.CommandContext(ctx, "go", testArgs(args)...)
	test.Env = append(os.Environ(), retrytest.BrokersEnv+"="+b.addrs)
	test.Stdout, test.Stderr = os.Stdout, os.Stderr
	if err := test.Run(); err != nil {
		return fmt.Errorf("go test: %w", err)
	}
	return nil
}

type broker struct {
	source, addrs string
	startup       time.Duration // how long it may take to answer
	stop          func() error
}

func findBroker(ctx context.Context) (broker, error) {
	if addrs := os.Getenv(retrytest.BrokersEnv); addrs != "" {
		return broker{"the cluster in " + retrytest.BrokersEnv, addrs, 10 * time.Second, func() error { return nil }}, nil
	}
	b, containerErr := startContainer(ctx)
	if containerErr == nil {
		return b, nil
	}
	log.Printf("no container (%v); using Kafka's jars", containerErr)
	cluster, err := localkafka.Start(ctx, localkafka.Options{Heap: "1g"})
	if err != nil {
		return broker{}, fmt.Errorf("no broker: set %s, start Docker, or install Java and Maven: %w", retrytest.BrokersEnv, err)
	}
	return broker{"Kafka's jars", strings.Join(cluster.Brokers, ","), 10 * time.Second, cluster.Close}, nil
}

func (b broker) await(ctx context.Context) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Fields(strings.ReplaceAll(b.addrs, ",", " "))...))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, b.startup)
	defer cancel()
	for {
		if err = client.Ping(ctx); err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(300 * time.Millisecond):
		}
	}
}

// testArgs adds our build tag to the user's, since go test keeps only the last
// -tags, and ./... if no package is named. Cached results would say nothing about
// this broker, so -count is 1 unless the user sets it.
func testArgs(user []string) []string {
	tags, rest := "realkafka", []string(nil)
	for i := 0; i < len(user); i++ {
		name, value, joined := strings.Cut(user[i], "=")
		switch isTags := name == "-tags" || name == "--tags"; {
		case isTags && joined:
			tags += "," + value
		case isTags && i+1 < len(user):
			i++
			tags += "," + user[i]
		default:
			rest = append(rest, user[i])
		}
	}
	args := []string{"test", "-count=1", "-tags=" + tags}
	if !slices.ContainsFunc(rest, isPackage) {
		args = append(args, "./...")
	}
	return append(args, rest...)
}

func isPackage(arg string) bool {
	return strings.HasPrefix(arg, "./") || strings.HasPrefix(arg, "github.com/")
}
