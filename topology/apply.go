package topology

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go"
)

// Apply makes the plan's changes, and returns once the cluster shows them and new partitions have leaders.
// It passes over what is already so, which makes it safe to repeat, to race, and to run with an old plan.
// The plan's refusals stay as they are, and are returned as an error after the changes are made.
func (p Plan) Apply(ctx context.Context, c Cluster) error {
	err := withAdmin(ctx, c, func(ctx context.Context, a *admin) error {
		if err := a.apply(ctx, p.Topic, p.Changes); err != nil {
			return err
		}
		return a.lengthen(ctx, p.Changes)
	})
	return errors.Join(err, findingsError(p.Refusals))
}

// lengthen raises the retention of tiers that were to be created, but that a group with a shorter delay made first.
func (a *admin) lengthen(ctx context.Context, changes []Change) error {
	tiers := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool {
		retention, set := parseNumber(c.Settings[retentionMillis])
		return c.Action != ActionCreate || !set || retention == unlimited
	})
	topics, err := a.converge(ctx, tiers)
	if err != nil {
		return err
	}
	var raises []Change
	for _, tier := range tiers {
		if want, _ := parseNumber(tier.Settings[retentionMillis]); topics[tier.Topic].below(retentionMillis, want) {
			raises = append(raises, Change{
				Action: ActionRaise, Topic: tier.Topic, Settings: map[string]string{retentionMillis: formatNumber(want)},
				Reason: "was created meanwhile with a shorter retention",
			})
		}
	}
	_, err = a.converge(ctx, raises)
	return err
}

// apply makes the main topic first, if that is among the changes, since the others are modelled on it.
func (a *admin) apply(ctx context.Context, main string, changes []Change) error {
	if len(changes) == 0 || changes[0].Topic != main {
		_, err := a.converge(ctx, changes)
		return err
	}
	topics, err := a.converge(ctx, changes[:1])
	rest := slices.Clone(changes[1:])
	if denied(err) {
		return errors.Join(err, findingsError(findings(rest)))
	} else if err != nil {
		return err
	}
	for i, change := range rest {
		if change.Action == ActionCreate {
			rest[i] = change.like(topics[main])
		}
	}
	return a.apply(ctx, main, rest)
}

// converge sends the changes that are still needed until none is, and returns their topics.
func (a *admin) converge(ctx context.Context, changes []Change) (topics map[string]Topic, err error) {
	if len(changes) == 0 {
		return map[string]Topic{}, nil
	}
	names := make([]string, len(changes))
	for i, change := range changes {
		names[i] = change.Topic
	}
	err = a.persist(ctx, func(ctx context.Context) (err error) {
		if topics, err = a.describe(ctx, names); err != nil {
			return err
		}
		needed := map[Action][]Change{}
		var waiting []string
		for _, change := range changes {
			topic := topics[change.Topic]
			if !change.madeIn(topic) {
				needed[change.Action] = append(needed[change.Action], change)
				waiting = append(waiting, "to "+string(change.Action)+" "+change.Topic)
			} else if topic.Leaderless && change.Action != ActionRaise {
				waiting = append(waiting, "for leaders of "+change.Topic)
			}
		}
		if len(waiting) == 0 {
			return nil
		}
		err = errors.Join(a.create(ctx, needed[ActionCreate]), a.grow(ctx, needed[ActionGrow]), a.raise(ctx, needed[ActionRaise], topics))
		if err != nil {
			return err
		}
		return fmt.Errorf("%w %s", errNotYet, strings.Join(waiting, ", "))
	})
	return topics, err
}

func (c Change) madeIn(topic Topic) bool {
	switch c.Action {
	case ActionCreate:
		return topic.exists()
	case ActionGrow:
		return topic.Partitions >= c.Partitions
	}
	for setting, value := range c.Settings {
		if n, _ := parseNumber(value); topic.Settings == nil || topic.below(setting, n) {
			return false
		}
	}
	return true
}

func (a *admin) create(ctx context.Context, changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	var errs []error
	for batch := range slices.Chunk(changes, max(maxPartitions/max(changes[0].Partitions, 1), 1)) {
		var request kafka.CreateTopicsRequest
		for _, c := range batch {
			topic := kafka.TopicConfig{Topic: c.Topic, NumPartitions: c.Partitions, ReplicationFactor: c.Replicas}
			for _, name := range slices.Sorted(maps.Keys(c.Settings)) {
				topic.ConfigEntries = append(topic.ConfigEntries, kafka.ConfigEntry{ConfigName: name, ConfigValue: c.Settings[name]})
			}
			request.Topics = append(request.Topics, topic)
		}
		response, err := a.client.CreateTopics(ctx, &request)
		if err != nil {
			return err
		}
		errs = append(errs, failures(batch, response.Errors, kafka.TopicAlreadyExists, "Create"))
	}
	return errors.Join(errs...)
}

func (a *admin) grow(ctx context.Context, changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	var request kafka.CreatePartitionsRequest
	for _, c := range changes {
		request.Topics = append(request.Topics, kafka.TopicPartitionsConfig{Name: c.Topic, Count: int32(c.Partitions)}) //nolint:gosec // a count that Kafka gave as int32
	}
	response, err := a.client.CreatePartitions(ctx, &request)
	if err != nil {
		return err
	}
	return failures(changes, response.Errors, kafka.InvalidPartitionNumber, "Alter")
}

// raise sends one change at a time, since a request may name a topic only once.
func (a *admin) raise(ctx context.Context, changes []Change, topics map[string]Topic) error {
	var errs []error
	for _, c := range changes {
		if topics[c.Topic].Settings == nil { // setting it unseen might lower it
			errs = append(errs, fmt.Errorf("topic %s is gone or its settings may not be read; grant DescribeConfigs, and plan again", c.Topic))
			continue
		}
		resource := kafka.IncrementalAlterConfigsRequestResource{ResourceType: kafka.ResourceTypeTopic, ResourceName: c.Topic}
		for name, value := range c.Settings {
			resource.Configs = append(resource.Configs,
				kafka.IncrementalAlterConfigsRequestConfig{Name: name, Value: value, ConfigOperation: kafka.ConfigOperationSet})
		}
		response, err := a.client.IncrementalAlterConfigs(ctx,
			&kafka.IncrementalAlterConfigsRequest{Resources: []kafka.IncrementalAlterConfigsRequestResource{resource}})
		if err != nil {
			return err
		}
		for _, result := range response.Resources {
			errs = append(errs, c.failure(result.Error, "AlterConfigs"))
		}
	}
	return errors.Join(errs...)
}

// failures explains the broker's answers. lostRace is the one that means that somebody else made the change first.
func failures(changes []Change, answers map[string]error, lostRace kafka.Error, acl string) error {
	var errs []error
	for _, c := range changes {
		if !errors.Is(answers[c.Topic], lostRace) {
			errs = append(errs, c.failure(answers[c.Topic], acl))
		}
	}
	return errors.Join(errs...)
}

func (c Change) failure(err error, acl string) error {
	switch {
	case err == nil:
		return nil
	case denied(err):
		return deniedError{Finding{c.Topic, c.Reason + ", and this client lacks the " + acl + " ACL",
			"grant that, or as an administrator " + c.finding().Fix}, err}
	}
	return fmt.Errorf("topic %s %s, and the cluster would not %s it: %w", c.Topic, c.Reason, c.Action, err)
}

// deniedError keeps the broker's code for errors.Is, without its text, which adds nothing.
type deniedError struct {
	Finding
	cause error
}

func (e deniedError) Error() string { return e.String() }
func (e deniedError) Unwrap() error { return e.cause }

func findings(changes []Change) []Finding {
	all := make([]Finding, len(changes))
	for i, change := range changes {
		all[i] = change.finding()
	}
	return all
}
