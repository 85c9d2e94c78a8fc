package topology

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go"
)

// Inspect reads what the cluster has of the route, and changes nothing. A missing topic is no error.
//
// Like every function here that takes a Cluster, it waits for one that is starting, returns within 25 seconds,
// at once if the answer is final, such as refused credentials, and leaves no connection open.
func Inspect(ctx context.Context, c Cluster, r Route) (State, error) {
	var state State
	err := withState(ctx, c, r, func(_ context.Context, _ *admin, s State) error {
		state = s
		return nil
	})
	return state, err
}

// withState validates and inspects a route, then runs work in the same session.
func withState(ctx context.Context, c Cluster, r Route, work func(context.Context, *admin, State) error) error {
	if err := errors.Join(c.Validate(), r.Validate()); err != nil {
		return err
	}
	return withAdmin(ctx, c, func(ctx context.Context, a *admin) error {
		state, err := a.inspect(ctx, r, nil)
		if err != nil {
			return err
		}
		return work(ctx, a, state)
	})
}

// inspect reads the state until accept, if given, returns nil for it.
func (a *admin) inspect(ctx context.Context, r Route, accept func(State) error) (state State, err error) {
	err = a.persist(ctx, func(ctx context.Context) (err error) {
		if state, err = a.read(ctx, r); err != nil || accept == nil {
			return err
		}
		return accept(state)
	})
	return state, err
}

func (a *admin) read(ctx context.Context, r Route) (State, error) {
	topics, err := a.metadata(ctx, nil)
	if err != nil {
		return State{}, err
	}
	if r.Names.retry().has(phTopic) && r.Names.deadLetter().has(phTopic) {
		stem := collisionKey(r.Topic)
		maps.DeleteFunc(topics, func(name string, _ Topic) bool { return !strings.Contains(collisionKey(name), stem) })
	}
	state := State{Route: r, Topics: topics}

	names, oldTiers := r.topicNames(), state.leftovers(Retry)
	for _, stage := range slices.Concat(oldTiers, state.leftovers(DeadLetter)) {
		names = append(names, stage.Topic)
	}
	described, err := a.describe(ctx, names)
	if err != nil {
		return State{}, err
	}
	for _, name := range names {
		delete(topics, name) // it may have gone since the listing
	}
	maps.Copy(topics, described)

	for _, tier := range oldTiers {
		response, err := a.client.FindCoordinator(ctx, &kafka.FindCoordinatorRequest{Key: tier.Group})
		if err != nil {
			return State{}, err
		}
		if topic, ok := topics[tier.Topic]; ok && errors.Is(response.Error, kafka.GroupAuthorizationFailed) {
			topic.ReadDenied = true
			topics[tier.Topic] = topic
		}
	}
	return state, nil
}
