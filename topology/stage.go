package topology

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Kind is the part that a topic plays in a route.
type Kind int

// The kinds of stage, in the order that State.Stages lists them.
const (
	Main       Kind = iota // the topic that producers write to
	Retry                  // a tier, where a failed record waits until it is due
	DeadLetter             // where a record goes when it is given up on
	Hold                   // where strict order keeps a failed record and the later ones of its key
)

func (k Kind) String() string {
	switch k {
	case Main:
		return "main"
	case Retry:
		return "retry"
	case DeadLetter:
		return "dead-letter"
	case Hold:
		return "hold"
	}
	return fmt.Sprintf("Kind(%d)", int(k))
}

// MarshalText makes a Kind appear in JSON by its name.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (k *Kind) UnmarshalText(text []byte) error {
	for kind := Main; kind <= Hold; kind++ {
		if kind.String() == string(text) {
			*k = kind
			return nil
		}
	}
	return fmt.Errorf("unknown kind %q: use main, retry, dead-letter or hold", text)
}

// Stage is one topic of a route, with the consumer group that reads it.
type Stage struct {
	Kind  Kind
	Topic string
	Group string
	// Delay is a tier's wait. A retired tier has the one in its name, or else the route's longest.
	Delay time.Duration
	// ResumeFrom lists the groups whose commit on Topic counts, in this order, when Group has none.
	ResumeFrom []string
	// Retired marks a topic that exists and fits the route's pattern, but is no longer written to.
	Retired bool
}

// Main returns the stage of the main topic.
func (r Route) Main() Stage {
	return Stage{Kind: Main, Topic: r.Topic, Group: r.Group, ResumeFrom: slices.Clone(r.FormerGroups)}
}

// Tiers returns the retry topics in the order that a record meets them, each once.
// There is always a first one, even with a single attempt, since replays arrive there.
func (r Route) Tiers() []Stage {
	var tiers []Stage
	for i := range r.delays() {
		tier := r.TierAfter(i + 1)
		if !slices.ContainsFunc(tiers, func(s Stage) bool { return s.Topic == tier.Topic }) {
			tiers = append(tiers, tier)
		}
	}
	return tiers
}

// TierAfter returns where a record goes when its delivery number attempt, from 1, has failed. Attempts beyond the
// delays reuse the last tier. It builds the names anew, so keep the result rather than calling it for each record.
func (r Route) TierAfter(attempt int) Stage {
	delays := r.delays()
	i := min(max(attempt, 1), len(delays)) - 1
	ms := strconv.FormatInt(delays[i].Milliseconds(), 10)
	v := values{phTopic: r.Topic, phGroup: r.Group, phIndex: strconv.Itoa(i), phMillis: ms}
	equal := count(delays, delays[i])
	if equal < len(delays) {
		v[phMillisOpt] = ms
	}
	if equal > 1 {
		v[phRepeat] = strconv.Itoa(count(delays[:i], delays[i]))
	}
	tier := r.stage(Retry, r.Names.retry(), v)
	tier.Delay = delays[i]
	return tier
}

// DeadLetter returns the dead-letter topic for an entry of DeadLetters, or the plain one for "".
// Its Group is that of the dead-letter handler.
func (r Route) DeadLetter(name string) Stage {
	return r.stage(DeadLetter, r.Names.deadLetter(), values{phTopic: r.Topic, phGroup: r.Group, phDeadLetter: name})
}

// stage names a topic of v's group, which is a former one only for a retired topic.
// Spring often commits a tier under the listener's plain group, so each plain group is resumed from too.
func (r Route) stage(kind Kind, p pattern, v values) Stage {
	suffix := p.groupSuffix(v)
	s := Stage{Kind: kind, Topic: p.expand(v), Group: v[phGroup] + suffix}
	for _, group := range r.groups() {
		for _, from := range []string{group + suffix, group} {
			if from != s.Group && !slices.Contains(s.ResumeFrom, from) {
				s.ResumeFrom = append(s.ResumeFrom, from)
			}
		}
	}
	return s
}

// hold returns the stage for one of HoldTopics.
func (r Route) hold(topic string) Stage {
	s := Stage{Kind: Hold, Topic: topic, Group: r.Group + ".hold"}
	for _, former := range r.FormerGroups {
		s.ResumeFrom = append(s.ResumeFrom, former+".hold")
	}
	return s
}

// deadLetters returns the plain dead-letter stage, then the named ones.
func (r Route) deadLetters() []Stage {
	stages := []Stage{r.DeadLetter("")}
	for _, name := range r.DeadLetters {
		stages = append(stages, r.DeadLetter(name))
	}
	return stages
}

// stages returns the topics that the route needs whatever its order: main, tiers and dead letters.
func (r Route) stages() []Stage {
	return slices.Concat([]Stage{r.Main()}, r.Tiers(), r.deadLetters())
}

func count(delays []time.Duration, d time.Duration) (n int) {
	for _, other := range delays {
		if other == d {
			n++
		}
	}
	return n
}
