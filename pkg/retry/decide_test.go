package retry

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/topology"
)

var errPlain = errors.New("boom")

func policyWith(change func(*Config)) *policy {
	cfg := Config{Route: topology.Route{Topic: "t", Group: "g", Delays: []time.Duration{time.Second, time.Minute}}}
	if change != nil {
		change(&cfg)
	}
	return newPolicy(cfg.withDefaults())
}

func TestDecide(t *testing.T) {
	const s, day = time.Second, 24 * time.Hour
	retried := func(tier int, wait time.Duration) verdict {
		return verdict{outcome: Retried, topic: fmt.Sprint("t-retry-", tier), wait: wait}
	}
	dead := func(reason Reason) verdict { return verdict{outcome: DeadLettered, topic: "t.DLT", reason: reason} }
	inPlace := func(c *Config) { c.Route.InPlace = []time.Duration{s, 2 * s} }
	for name, test := range map[string]struct {
		change func(*Config)
		situation
		want verdict
	}{
		"first failure":         {nil, situation{err: errPlain, attempt: 1}, retried(0, s)},
		"second failure":        {nil, situation{err: errPlain, attempt: 2}, retried(1, 60*s)},
		"last failure":          {nil, situation{err: errPlain, attempt: 3}, dead(ReasonExhausted)},
		"beyond the limit":      {nil, situation{err: errPlain, attempt: 99}, dead(ReasonExhausted)},
		"last tier is reused":   {func(c *Config) { c.Route.Attempts = 9 }, situation{err: errPlain, attempt: 8}, retried(1, 60*s)},
		"wrapped Permanent":     {inPlace, situation{err: fmt.Errorf("x: %w", Permanent(errPlain)), attempt: 1}, dead(ReasonPermanent)},
		"the outer mark counts": {nil, situation{err: After(2*s, Permanent(errPlain)), attempt: 1}, retried(0, 2*s)},
		"After cannot shorten":  {nil, situation{err: After(-s, errPlain), attempt: 2}, retried(1, 60*s)},
		"After of 30 days":      {nil, situation{err: After(30*day, errPlain), attempt: 1}, retried(0, 30*day)},
		"After of more":         {nil, situation{err: After(30*day+1, errPlain), attempt: 1}, dead(ReasonDelayTooLong)},
		"After inside Down":     {nil, situation{err: Down(After(5*s, errPlain)), attempt: 1}, retried(0, 5*s)},
		"Postpone has no limit": {
			func(c *Config) { c.Route.GiveUpAfter = s }, situation{err: Postpone(90*s, errPlain), attempt: 3, failing: day},
			verdict{outcome: Postponed, topic: "t-retry-1", wait: 90 * s},
		},
		"give up":           {func(c *Config) { c.Route.GiveUpAfter = 9 * s }, situation{err: errPlain, attempt: 2, failing: 9 * s}, dead(ReasonGaveUp)},
		"in place":          {inPlace, situation{err: errPlain, attempt: 3, tries: 1}, verdict{outcome: RetriedInPlace, wait: 2 * s}},
		"in place is spent": {inPlace, situation{err: errPlain, attempt: 1, tries: 2}, retried(0, s)},
		"in place, not for this error": {
			func(c *Config) { inPlace(c); c.InPlaceOn = Is(io.EOF) }, situation{err: errPlain, attempt: 1}, retried(0, s),
		},
		"a long After leaves its place": {inPlace, situation{err: After(9*s, errPlain), attempt: 1}, retried(0, 9*s)},
		"unless it has nowhere to go":   {inPlace, situation{err: After(9*s, errPlain), attempt: 3}, verdict{outcome: RetriedInPlace, wait: 9 * s}},
		"on the allow list":             {func(c *Config) { c.RetryOn = Is(io.EOF, errPlain) }, situation{err: errPlain, attempt: 1}, retried(0, s)},
		"not on the allow list":         {func(c *Config) { c.RetryOn = Is(io.EOF) }, situation{err: errPlain, attempt: 1}, dead(ReasonPermanent)},
		"on the deny list": {
			func(c *Config) { c.NoRetryOn = Is(io.EOF).Or(As[*fs.PathError]()) },
			situation{err: &fs.PathError{Err: errPlain}, attempt: 1}, dead(ReasonPermanent),
		},
		"the first rule wins": {
			func(c *Config) {
				c.DeadLetterRules = []DeadLetterRule{{"a", Is(io.EOF)}, {"b", Is(errPlain)}, {"c", Is(errPlain)}}
			},
			situation{err: errPlain, attempt: 3}, verdict{outcome: DeadLettered, topic: "t-b.DLT", reason: ReasonExhausted},
		},
	} {
		if got := policyWith(test.change).decide(test.situation); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestJitterOnlyAddsAndStaysWithinItsShare(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 500 {
		delay, jitter := time.Duration(1+random.IntN(1e9))*time.Millisecond, random.Float64()
		p := policyWith(func(c *Config) { c.Route.Delays, c.Route.Jitter = []time.Duration{delay}, jitter })
		wait := p.decide(situation{err: errPlain, attempt: 1, chance: random.Float64()}).wait
		if wait < delay || float64(wait) > float64(delay)*(1+jitter) {
			t.Fatalf("a delay of %s with jitter %g became %s", delay, jitter, wait)
		}
	}
}

func TestAnErrorThatPanicsIsAnOrdinaryFailure(t *testing.T) {
	var typedNil *fs.PathError
	r := recordOf(kafka.Message{Topic: "t"}, topology.Route{})
	for err, change := range map[error]func(*Config){
		typedNil: nil,
		errPlain: func(c *Config) { c.RetryOn = func(error) bool { panic("matcher") } },
	} {
		f := &failure{err: err}
		policyWith(change).judge(f, r, history{}, clock())
		if f.outcome != Retried || !strings.HasPrefix(f.text, "panic: ") || f.next.Stack == "" {
			t.Errorf("got %s with %q", f.outcome, f.text)
		}
	}
}
