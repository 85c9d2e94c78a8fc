package topology

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// mainTopicGrace is how long a main topic may seem missing: one just created takes a moment to reach every broker.
const mainTopicGrace = time.Second

// Provision creates the route's missing topics and changes nothing else. It returns the state once they have
// leaders, with a warning for each drift that the route can run with. Any number of instances may call it at once,
// and again later.
//
// It creates nothing if the plan has a refusal, or a required change other than a new topic. If everything exists,
// it needs only the Describe ACL; if it may not create a topic, the error names each one that is missing.
func Provision(ctx context.Context, c Cluster, r Route, o Options) (state State, warnings []string, err error) {
	err = withState(ctx, c, r, func(ctx context.Context, a *admin, s State) (err error) {
		state, err = a.provision(ctx, s, o)
		return err
	})
	if err != nil {
		return State{}, nil, err
	}
	plan := NewPlan(state, o)
	for _, f := range slices.Concat(findings(plan.Changes), plan.Warnings, state.unwritable()) {
		warnings = append(warnings, f.String())
	}
	return state, warnings, nil
}

// provision plans again after it has created topics, since a rival may have made one first, with other settings.
func (a *admin) provision(ctx context.Context, state State, o Options) (State, error) {
	state, err := a.awaitMain(ctx, state)
	for err == nil {
		plan := NewPlan(state, o)
		var missing []Change
		for _, change := range plan.Changes {
			if change.Action == ActionCreate {
				missing = append(missing, change)
			} else if change.Required {
				plan.Refusals = append(plan.Refusals, change.finding())
			}
		}
		if len(missing) == 0 || len(plan.Refusals) > 0 {
			return state, findingsError(plan.Refusals)
		}
		if err = a.apply(ctx, plan.Topic, missing); err == nil {
			state, err = a.inspect(ctx, state.Route, nil)
		}
	}
	return State{}, err
}

func (a *admin) awaitMain(ctx context.Context, state State) (State, error) {
	r := state.Route
	if _, answered := state.Topics[r.Topic]; answered || r.Partitions > 0 {
		return state, nil
	}
	deadline := time.Now().Add(mainTopicGrace)
	return a.inspect(ctx, r, func(s State) error {
		if s.Partitions(r.Topic) == 0 && time.Now().Before(deadline) {
			return fmt.Errorf("%w for topic %s, which does not exist", errNotYet, r.Topic)
		}
		return nil
	})
}

// unwritable is no part of a plan, because whoever plans need not be the client that runs.
func (s State) unwritable() (found []Finding) {
	for _, stage := range append(s.Route.stages()[1:], s.hold()) {
		if s.Topics[stage.Topic].WriteDenied {
			found = append(found, Finding{stage.Topic, "may not be written by this client, so a failed record would hold its partition", "grant Write on it"})
		}
	}
	return found
}

// Grow adds partitions to the route's tiers, dead-letter topics and hold topic, up to the main topic's count.
// It leaves retired and missing topics alone, and returns once the new partitions have leaders.
func Grow(ctx context.Context, c Cluster, r Route) error {
	return withState(ctx, c, r, func(ctx context.Context, a *admin, s State) error {
		changes := NewPlan(s, Options{}).Changes
		return a.apply(ctx, r.Topic, slices.DeleteFunc(changes, func(c Change) bool { return c.Action != ActionGrow }))
	})
}

// ProvisionMarks creates the route's MarksTopic if it is missing, compacted, with one partition and the main
// topic's durability. It refuses an existing one that would forget marks.
func ProvisionMarks(ctx context.Context, c Cluster, r Route) error {
	return withState(ctx, c, r, func(ctx context.Context, a *admin, s State) error {
		p, name := newPlanner(s, Options{}), r.MarksTopic()
		switch marks := s.Topics[name]; {
		case marks.expires():
			return findingsError([]Finding{expiringMarks(r)})
		case marks.exists() || !p.creatable(name):
			return findingsError(p.Refusals)
		}
		change := creation(name, 1, map[string]string{cleanupPolicy: policyCompact})
		if p.main.exists() {
			change = change.like(p.main)
			change.Partitions = 1
		}
		return a.apply(ctx, r.Topic, []Change{change})
	})
}
