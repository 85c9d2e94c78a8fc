package retry

import (
	"cmp"
	"slices"
	"time"

	"github.com/reprise-kafka/reprise/topology"
)

const (
	shortestPostponement = 10 * time.Millisecond
	longestRepeatPause   = time.Minute
)

// policy is the part of a Config that decides a failed record's fate, with the topic names worked out.
type policy struct {
	route                         topology.Route
	retryOn, noRetryOn, inPlaceOn Matcher
	attempts                      int
	tierAfter                     []topology.Stage // by attempt, from 0; the last is reused
	tiersByDelay                  []topology.Stage
	deadLetters                   []deadLetterTopic // the first match wins, and the last matches all
	repeatForever                 bool              // for the dead-letter handler, whose records have nowhere to go
}

type deadLetterTopic struct {
	when  Matcher
	topic string
}

func newPolicy(cfg Config) *policy {
	route := cfg.Route
	p := &policy{route: route, retryOn: cfg.RetryOn, noRetryOn: cfg.NoRetryOn, inPlaceOn: cfg.InPlaceOn}
	p.attempts, p.tiersByDelay = route.MaxAttempts(), route.Tiers()
	for attempt := range max(len(route.Delays), len(p.tiersByDelay)) {
		p.tierAfter = append(p.tierAfter, route.TierAfter(attempt+1))
	}
	slices.SortStableFunc(p.tiersByDelay, func(a, b topology.Stage) int { return cmp.Compare(a.Delay, b.Delay) })
	for _, rule := range append(slices.Clone(cfg.DeadLetterRules), DeadLetterRule{When: func(error) bool { return true }}) {
		p.deadLetters = append(p.deadLetters, deadLetterTopic{rule.When, route.DeadLetter(rule.Name).Topic})
	}
	return p
}

// situation is all that a decision depends on.
type situation struct {
	err     error
	attempt int           // the delivery that failed
	tries   int           // its blocking retries so far
	failing time.Duration // since the record's first failure
	chance  float64       // in [0, 1), for jitter
}

// verdict is a failed record's fate.
type verdict struct {
	outcome Outcome
	topic   string
	wait    time.Duration
	reason  Reason
}

// decide is pure. It treats Down as an ordinary failure: whether the route holds instead is up to the gate.
func (p *policy) decide(s situation) verdict {
	mark := markOf(s.err)
	asked := max(mark.wait, 0)
	if mark.kind == markDown { // it may wrap an After
		asked = max(markOf(mark.error).wait, 0)
	}
	attemptsLeft := s.attempt < p.attempts
	switch {
	case p.repeatForever:
		return verdict{outcome: RetriedInPlace, wait: min(100*time.Millisecond<<min(s.tries, 16), longestRepeatPause)}
	case mark.kind == markPostpone:
		wait := min(max(asked, shortestPostponement), topology.MaxDelay)
		return verdict{outcome: Postponed, topic: p.tierFor(wait), wait: wait}
	case mark.kind == markPermanent, mark.kind == markNone && !p.retries(s.err):
		return p.deadLetter(s.err, ReasonPermanent)
	case asked > topology.MaxDelay:
		return p.deadLetter(s.err, ReasonDelayTooLong)
	case p.route.GiveUpAfter > 0 && s.failing >= p.route.GiveUpAfter:
		return p.deadLetter(s.err, ReasonGaveUp)
	case s.tries < len(p.route.InPlace) && (p.inPlaceOn == nil || p.inPlaceOn(s.err)) &&
		(asked <= p.route.InPlace[s.tries] || !attemptsLeft): // a longer wait belongs in a retry topic
		return verdict{outcome: RetriedInPlace, wait: p.spread(p.route.InPlace[s.tries], asked, s.chance)}
	case !attemptsLeft:
		return p.deadLetter(s.err, ReasonExhausted)
	}
	tier := p.tierAfter[min(s.attempt, len(p.tierAfter))-1]
	return verdict{outcome: Retried, topic: tier.Topic, wait: p.spread(tier.Delay, asked, s.chance)}
}

func (p *policy) retries(err error) bool {
	return (p.retryOn == nil || p.retryOn(err)) && (p.noRetryOn == nil || !p.noRetryOn(err))
}

func (p *policy) deadLetter(err error, reason Reason) verdict {
	i := slices.IndexFunc(p.deadLetters, func(d deadLetterTopic) bool { return d.when(err) })
	return verdict{outcome: DeadLettered, topic: p.deadLetters[i].topic, reason: reason}
}

// spread returns the delay, or what the handler asked for if that is longer, plus a share of the delay's jitter.
func (p *policy) spread(delay, asked time.Duration, chance float64) time.Duration {
	return min(max(delay, asked)+time.Duration(chance*float64(p.jitter(delay))), topology.MaxDelay)
}

// jitter returns the most that is added to a delay.
func (p *policy) jitter(delay time.Duration) time.Duration {
	return time.Duration(p.route.Jitter * float64(delay))
}

// tierFor returns the longest tier that fits a wait, else the shortest.
func (p *policy) tierFor(wait time.Duration) string {
	for _, tier := range slices.Backward(p.tiersByDelay) {
		if tier.Delay <= wait {
			return tier.Topic
		}
	}
	return p.tiersByDelay[0].Topic
}
