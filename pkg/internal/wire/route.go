package wire

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
)

// favouriteFor is how long one broker gets the questions that any could answer. Staying with one
// keeps answers from going back in time; moving on escapes one that is cut off from its cluster.
const favouriteFor = 30 * time.Second

// node returns the broker with the given ID, asking the cluster if it is new to us.
func (c *Client) node(ctx context.Context, id int32) (*broker, error) {
	if b := c.knownNode(id); b != nil {
		return b, nil
	}
	if _, err := c.Metadata(ctx); err != nil {
		return nil, err
	}
	if b := c.knownNode(id); b != nil {
		return b, nil
	}
	return nil, fmt.Errorf("broker %d is not among the live brokers: %w", id, kafka.BrokerNotAvailable)
}

func (c *Client) knownNode(id int32) *broker {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.nodes[id]
}

// brokerAt returns the pool for a node, which is the present one unless the node has moved. It needs c.mu.
func (c *Client) brokerAt(id int32, host string, port int32) *broker {
	address := net.JoinHostPort(host, strconv.Itoa(int(port)))
	if b := c.nodes[id]; b != nil && b.address == address {
		return b
	}
	for _, b := range c.seeds {
		if b.address == address {
			return b
		}
	}
	return &broker{client: c, address: address}
}

// candidates returns every broker that we know of, in the order to ask them.
func (c *Client) candidates() []*broker {
	c.mu.RLock()
	defer c.mu.RUnlock()
	all := slices.Collect(maps.Values(c.nodes))
	for _, b := range c.seeds {
		if !slices.Contains(all, b) {
			all = append(all, b)
		}
	}
	rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	if i := slices.Index(all, c.favourite); i > 0 && time.Since(c.favouriteSince) < favouriteFor {
		all[0], all[i] = all[i], all[0]
	}
	return all
}

func (c *Client) favour(b *broker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b != c.favourite || time.Since(c.favouriteSince) >= favouriteFor {
		c.favourite, c.favouriteSince = b, time.Now()
	}
}

// ask puts a question to the given node, or to any if that is negative.
func ask[A any](ctx context.Context, c *Client, node int32, question func(context.Context, *broker) (A, error)) (A, error) {
	if node < 0 {
		return askAny(ctx, c, question)
	}
	b, err := c.node(ctx, node)
	if err != nil {
		var none A
		return none, err
	}
	return question(ctx, b)
}

// askAny returns the first answer. It turns to one more broker whenever one fails or is slow.
func askAny[A any](ctx context.Context, c *Client, question func(context.Context, *broker) (A, error)) (A, error) {
	type reply struct {
		from   *broker
		answer A
		err    error
	}
	asking, cancel := context.WithCancel(ctx)
	replies, waiting := make(chan reply), 0
	defer func() {
		cancel()
		for ; waiting > 0; waiting-- {
			<-replies // none may still be reading the caller's request
		}
	}()
	hedge := time.NewTimer(c.limits.hedge)
	defer hedge.Stop()

	var failures []error
	for unasked := c.candidates(); len(unasked) > 0 || waiting > 0; {
		if len(unasked) > 0 {
			b := unasked[0]
			unasked, waiting = unasked[1:], waiting+1
			go func() {
				answer, err := question(asking, b)
				replies <- reply{b, answer, err}
			}()
			hedge.Reset(c.limits.hedge)
		}
		select {
		case <-hedge.C:
		case r := <-replies:
			waiting--
			if r.err == nil {
				c.favour(r.from)
				return r.answer, nil
			}
			if err := c.interrupted(ctx); err != nil {
				return r.answer, err
			}
			failures = append(failures, r.err)
		}
	}
	var none A
	return none, unreachableError(failures)
}

// unreachableError holds the failure of each broker, when none has answered.
type unreachableError []error

func (e unreachableError) Unwrap() []error { return e }

func (e unreachableError) Error() string {
	if len(e) == 0 {
		return "no broker is configured"
	}
	// A refusal, of credentials for example, says more than a broker that is down.
	telling := max(0, slices.IndexFunc(e, func(err error) bool { return errors.As(err, new(kafka.Error)) }))
	return fmt.Sprintf("no broker answered (%d tried): %v", len(e), e[telling])
}

// finalError marks an error that follow is not to retry.
type finalError struct{ error }

// follow repeats try while it fails in a way that an election explains, for as long as one may take.
// The argument tells try that what it knew of leaders may be stale.
func (c *Client) follow(ctx context.Context, try func(again bool) error) error {
	start := time.Now()
	for pause := time.Duration(0); ; pause = min(2*pause+10*time.Millisecond, 500*time.Millisecond) {
		err := try(pause > 0)
		if final, ok := errors.AsType[finalError](err); ok {
			return final.error
		}
		if err == nil || !passing(err) || time.Since(start) > c.limits.failover {
			return err
		}
		if err := c.sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// passing reports whether another try, after a look at who leads, may succeed.
func passing(err error) bool {
	if errors.As(err, new(unreachableError)) {
		return false
	}
	code, refused := errors.AsType[kafka.Error](err)
	return !refused || code.Temporary() || code == kafka.BrokerNotAvailable || code == kafka.ReplicaNotAvailable
}
