//go:build unix

package group_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/group"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/topology"
)

// childEnv turns the test binary into a member. It holds a group, a topic and brokers.
const childEnv = "REPRISE_TEST_MEMBER"

func TestMain(m *testing.M) {
	if args := strings.Fields(os.Getenv(childEnv)); len(args) > 2 {
		runChild(args[0], args[1], args[2:])
	}
	m.Run()
}

// runChild prints each change, and exits when its input closes.
func runChild(groupID, topic string, brokers []string) {
	var member *group.Member
	cfg := group.Config{
		Group: groupID, Topic: topic,
		Assigned: func(partitions []int32) { fmt.Println("assigned", len(partitions)) },
		Revoked:  func(partitions []int32) { fmt.Println("revoked", len(partitions)) },
		Lost: func(partitions []int32) {
			err := member.Commit(context.Background(), at(1, partitions...))
			fmt.Println("lost", len(partitions), "and cannot commit:", errors.Is(err, group.ErrNotOwned))
		},
	}
	shortSession(&cfg)
	member = group.New(wire.New(topology.Cluster{Brokers: brokers}), cfg)
	go func() { fmt.Println(member.Run(context.Background())) }()
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

func TestFrozenProcessLosesItsPartitionsOnWaking(t *testing.T) {
	t.Parallel()
	s := newScene(t, 2)
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	child := exec.CommandContext(ctx, os.Args[0])
	child.Env = append(os.Environ(), fmt.Sprint(childEnv, "=", s.group, " ", s.topic, " ", strings.Join(s.cluster.Brokers, " ")))
	child.WaitDelay = time.Second
	_, err := child.StdinPipe()
	check(t, err)
	out, err := child.StdoutPipe()
	check(t, err)
	check(t, child.Start())
	t.Cleanup(func() { _ = child.Wait() }) // it is killed
	lines := bufio.NewScanner(out)
	expect := func(want string) {
		t.Helper()
		if lines.Scan(); lines.Text() != want {
			t.Fatalf("the process said %q, want %q", lines.Text(), want)
		}
	}

	expect("assigned 2")
	check(t, child.Process.Signal(syscall.SIGSTOP))
	w := s.start()
	s.awaitShares(2, w)
	check(t, w.Commit(ctx, at(9, 0, 1)))
	check(t, child.Process.Signal(syscall.SIGCONT))

	expect("lost 2 and cannot commit: true")
	expect("assigned 1")
	s.wantCommitted(9, w.partitions()...)
}
