// Package localkafka runs a private cluster of real Kafka brokers through
// scripts/kafka, for tests that kill brokers or need special settings. It needs
// Java and Maven, so those tests carry the build tag realkafka.
package localkafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/reprise-kafka/reprise/scripts/internal/repo"
)

// Options describes a cluster. The zero value is one small broker.
type Options struct {
	Brokers    int      // 0 means 1; from 3, topics have 3 replicas, of which 2 must be in sync
	Version    string   // "" means $KAFKA_VERSION, else the launcher's default
	Heap       string   // per broker; "" means 400m
	Properties []string // broker settings, as "key=value"
	Listeners  []string // beside the plaintext one, as "NAME:PROTOCOL", such as "SECURE:SASL_PLAINTEXT"
	Advertise  []string // for listeners behind proxies, as "NAME:PORT": broker n is advertised on PORT+n-1
	Fast       bool     // optimise for throughput; by default the JVM is set to start quickly
}

// Cluster is a running cluster. It goes down by itself if this process dies.
type Cluster struct {
	Brokers   []string            // plaintext addresses; broker n, which is also its node ID, is Brokers[n-1]
	Listeners map[string][]string // the addresses of Options.Listeners, by name

	script, dir string
	env         []string
}

// New starts a cluster that goes down when the test ends, or fails the test.
func New(t testing.TB, o Options) *Cluster {
	t.Helper()
	c, err := Start(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// Start starts a cluster on free ports and returns once every broker serves.
func Start(ctx context.Context, o Options) (*Cluster, error) {
	root, err := repo.Root(ctx)
	if err != nil {
		return nil, err
	}
	brokers := cmp.Or(o.Brokers, 1)
	port, err := FreePorts(ctx, brokers*(2+len(o.Listeners)))
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		Listeners: map[string][]string{},
		script:    filepath.Join(root, "scripts", "kafka"),
		dir:       filepath.Join(os.TempDir(), fmt.Sprintf("reprise-kafka-%d-%d", os.Getpid(), port)),
		env:       os.Environ(),
	}
	if !o.Fast {
		c.env = append(c.env, "KAFKA_OPTS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "+os.Getenv("KAFKA_OPTS"))
	}
	args := []string{
		"--brokers", strconv.Itoa(brokers), "--port", strconv.Itoa(port),
		"--heap", cmp.Or(o.Heap, "400m"), "--owner", strconv.Itoa(os.Getpid()),
	}
	if o.Version != "" {
		args = append(args, "--version", o.Version)
	}
	for _, p := range o.Properties {
		args = append(args, "--set", p)
	}
	for _, l := range o.Listeners {
		args = append(args, "--listener", l)
	}
	for _, a := range o.Advertise {
		args = append(args, "--advertise", a)
	}
	if c.Brokers, err = c.run(ctx, "up", args...); err != nil {
		return nil, err
	}
	for _, l := range o.Listeners {
		name, _, _ := strings.Cut(l, ":")
		if c.Listeners[name], err = c.run(ctx, "address", name); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

// Kill ends these brokers, counted from 1, with SIGKILL.
func (c *Cluster) Kill(brokers ...int) error { return c.control("kill", brokers...) }

// Restart starts killed brokers on their data and returns once they serve,
// which takes a majority of the cluster.
func (c *Cluster) Restart(brokers ...int) error { return c.control("restart", brokers...) }

// Close kills every broker and deletes its data.
func (c *Cluster) Close() error { return c.control("down") }

func (c *Cluster) control(verb string, brokers ...int) error {
	args := make([]string, len(brokers))
	for i, n := range brokers {
		args[i] = strconv.Itoa(n)
	}
	_, err := c.run(context.Background(), verb, args...)
	return err
}

// run returns the addresses that the launcher printed.
func (c *Cluster) run(ctx context.Context, verb string, args ...string) ([]string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.script, append([]string{verb, c.dir}, args...)...)
	cmd.Env, cmd.Stderr = c.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("scripts/kafka %s: %w\n%s", verb, err, stderr.Bytes())
	}
	return strings.Split(strings.TrimSpace(string(out)), ","), nil
}

// FreePorts returns the first of n consecutive free ports. They lie below the
// ephemeral range, so no outgoing connection takes one while its broker is down.
func FreePorts(ctx context.Context, n int) (int, error) {
	const lowest, highest = 20000, 32000
	var err error
	for range 100 {
		first := lowest + rand.IntN(highest-lowest)
		if err = tryPorts(ctx, first, n); err == nil {
			return first, nil
		}
	}
	return 0, fmt.Errorf("find %d free ports: %w", n, err)
}

func tryPorts(ctx context.Context, first, n int) error {
	for port := first; port < first+n; port++ {
		l, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			return err
		}
		if err := l.Close(); err != nil {
			return err
		}
	}
	return nil
}
