package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/scripts/faults/audit"
)

// admin changes the cluster. Each change is tried until it is made.
type admin struct {
	audit.Kafka
	client *kgo.Client
}

func (a admin) createTopic(ctx context.Context, r route) error {
	configs := map[string]*string{}
	if r.Compacted {
		configs = map[string]*string{"cleanup.policy": new("compact"), "segment.ms": new("1000"), "min.cleanable.dirty.ratio": new("0.01")}
	}
	return await(ctx, func(ctx context.Context) error {
		_, err := a.Admin.CreateTopic(ctx, partitions, int16(len(a.Brokers)), configs, r.Topic)
		return unless(err, kerr.TopicAlreadyExists)
	})
}

func (a admin) grow(ctx context.Context, count int, topics ...string) error {
	return await(ctx, func(ctx context.Context) error {
		results, err := a.Admin.UpdatePartitions(ctx, count, topics...)
		for _, r := range results {
			err = errors.Join(err, unless(r.Err, kerr.InvalidPartitions))
		}
		return err
	})
}

// unless drops an error which says that an earlier try has worked.
func unless(err, done error) error {
	if errors.Is(err, done) {
		return nil
	}
	return err
}

func (a admin) configure(ctx context.Context, name, value string, topics ...string) error {
	return await(ctx, func(ctx context.Context) error {
		results, err := a.Admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: name, Value: &value}}, topics...)
		for _, r := range results {
			err = errors.Join(err, r.Err)
		}
		return err
	})
}

func (a admin) createACLs(ctx context.Context, acls *kadm.ACLBuilder) error {
	return await(ctx, func(ctx context.Context) error {
		results, err := a.Admin.CreateACLs(ctx, acls)
		for _, r := range results {
			err = errors.Join(err, r.Err)
		}
		return err
	})
}

func (a admin) allowWorkers(ctx context.Context) error {
	return a.createACLs(ctx, kadm.NewACLs().Allow("User:"+user).AllowHosts().Topics("*").Groups("*").
		ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpAll))
}

// denying runs do while every broker refuses the workers an operation on a topic.
func (a admin) denying(ctx context.Context, operation kadm.ACLOperation, topic string, do func() error) error {
	acl := kadm.NewACLs().Deny("User:" + user).DenyHosts("*").Topics(topic).ResourcePatternType(kadm.ACLPatternLiteral).Operations(operation)
	if err := a.createACLs(ctx, acl); err != nil {
		return err
	}
	for n := 1; n <= brokers; n++ {
		if err := await(ctx, func(ctx context.Context) error { return a.denies(ctx, n) }); err != nil {
			return err
		}
	}
	if err := do(); err != nil {
		return err
	}
	return await(ctx, func(ctx context.Context) error {
		results, err := a.Admin.DeleteACLs(ctx, acl)
		for _, r := range results {
			err = errors.Join(err, r.Err)
		}
		return err
	})
}

func (a admin) denies(ctx context.Context, broker int) error {
	request := kmsg.NewPtrDescribeACLsRequest()
	request.ResourceType, request.ResourcePatternType = kmsg.ACLResourceTypeTopic, kmsg.ACLResourcePatternTypeAny
	request.Operation, request.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeDeny
	response, err := request.RequestWith(ctx, a.client.Broker(broker))
	if err == nil && len(response.Resources) == 0 {
		err = fmt.Errorf("broker %d does not have the ACL", broker)
	}
	return err
}

// awaitReplicas waits until every partition has a leader and exactly n replicas in sync.
func (a admin) awaitReplicas(ctx context.Context, n int) error {
	return await(ctx, func(ctx context.Context) error {
		response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, a.client)
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if p.Leader < 0 || len(p.ISR) != n {
					return fmt.Errorf("%s-%d has leader %d and %v in sync", *topic.Topic, p.Partition, p.Leader, p.ISR)
				}
			}
		}
		return nil
	})
}

// balance gives each partition back to its first leader, once all replicas are in sync.
func (a admin) balance(ctx context.Context) error {
	if err := a.awaitReplicas(ctx, brokers); err != nil {
		return err
	}
	return await(ctx, func(ctx context.Context) error {
		_, err := a.Admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, nil)
		return err
	})
}

// offsets calls Pending or Extent until it answers.
func offsets(ctx context.Context, list func(context.Context, string) ([]audit.Span, error), topic string) (spans []audit.Span, err error) {
	err = await(ctx, func(ctx context.Context) error {
		spans, err = list(ctx, topic)
		return err
	})
	return spans, err
}
