package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/reprise-kafka/reprise/scripts/faults/audit"
)

// killLeader kills the leader of a partition that the workers read or write.
func killLeader(ctx context.Context, t *trial, random *rand.Rand, f *audit.Fault) error {
	r := pick(random, t.feeds...)
	topic, partition := pick(random, r.Topic, r.Tier(0), r.DeadLetters()), random.Int32N(partitions)
	f.Detail = fmt.Sprintf("of %s-%d", topic, partition)
	return t.killBroker(ctx, f, func(ctx context.Context) (int32, error) {
		topics, err := t.admin.Admin.ListTopics(ctx, topic)
		return topics[topic].Partitions[partition].Leader, err
	}, func() error { return nil })
}

func killCoordinator(ctx context.Context, t *trial, random *rand.Rand, f *audit.Fault) error {
	group := pick(random, t.feeds...).Topic
	f.Detail = "of " + group
	return t.killBroker(ctx, f, func(ctx context.Context) (int32, error) {
		found := t.admin.Admin.FindGroupCoordinators(ctx, group)[group]
		return found.NodeID, found.Err
	}, func() error { return nil })
}

// starveReplicas has the topics that the workers write demand three replicas while only two are in sync. Killing two
// brokers would not do, as the one left could not shrink its in-sync sets without a majority of controllers.
func starveReplicas(ctx context.Context, t *trial, random *rand.Rand, f *audit.Fault) error {
	var topics []string
	for _, r := range t.feeds {
		topics = append(topics, r.Tier(0), r.Tier(1), r.DeadLetters())
		if r.Order == audit.Strict {
			topics = append(topics, r.Hold())
		}
	}
	if err := t.admin.configure(ctx, "min.insync.replicas", "3", topics...); err != nil {
		return err
	}
	broker := 1 + random.Int32N(brokers)
	f.Detail = "of every topic that the workers write"
	err := t.killBroker(ctx, f, func(context.Context) (int32, error) { return broker, nil },
		func() error { return t.admin.awaitReplicas(ctx, brokers-1) })
	if err != nil {
		return err
	}
	return t.admin.configure(ctx, "min.insync.replicas", "2", topics...)
}

// killBroker kills the broker that find names, and restarts it once meanwhile has returned.
func (t *trial) killBroker(ctx context.Context, f *audit.Fault, find func(context.Context) (int32, error), meanwhile func() error) error {
	var broker int32
	err := await(ctx, func(ctx context.Context) (err error) {
		if broker, err = find(ctx); err == nil && broker < 1 {
			err = fmt.Errorf("no broker %s", f.Detail)
		}
		return err
	})
	if err != nil {
		return err
	}
	f.Detail += fmt.Sprint(": broker ", broker)
	return t.outage(ctx, meanwhile, int(broker))
}

func restartCluster(ctx context.Context, t *trial, random *rand.Rand, _ *audit.Fault) error {
	return t.outage(ctx, func() error {
		sleep(ctx, between(random, 0, 2*time.Second))
		return nil
	}, 1, 2, 3)
}

func (t *trial) outage(ctx context.Context, meanwhile func() error, ids ...int) error {
	if err := t.cluster.Kill(ids...); err != nil {
		return err
	}
	if err := meanwhile(); err != nil {
		return err
	}
	if err := t.cluster.Restart(ids...); err != nil {
		return err
	}
	return t.admin.balance(ctx)
}
