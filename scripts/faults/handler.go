package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/scripts/faults/audit"
)

// deafFor is how long a call ignores its context: past its timeout and a drain.
const deafFor = 7 * time.Second

var causePattern = regexp.MustCompile(`failed at (\d+)`)

// script is what the handler does with a record, drawn from the seed and the record's ID.
type script struct {
	failures                     int // attempts that fail
	permanent, panics, postpones bool
	hangs                        bool // until its context ends, in the first attempt
	takes, asks                  time.Duration
}

func scriptOf(seed uint64, id int64) script {
	switch n := rand.New(rand.NewPCG(^seed, uint64(id))).IntN(10000); {
	case n < 800:
		return script{failures: 1}
	case n < 1000:
		return script{failures: 2 + n%2}
	case n < 1060:
		return script{failures: 100}
	case n < 1100:
		return script{failures: 1 + n%2, permanent: true}
	case n < 1130:
		return script{failures: 1, panics: true}
	case n < 1160:
		return script{failures: 1, asks: 2500 * time.Millisecond}
	case n < 1210:
		return script{postpones: true, asks: 500 * time.Millisecond}
	case n < 1212:
		return script{failures: 1, hangs: true}
	case n < 1400:
		return script{takes: 20 * time.Millisecond}
	}
	return script{}
}

// handler acts out each record's script, and logs the call before it returns, in one write that survives kill -9.
type handler struct {
	seed   uint64
	worker int
	log    io.Writer
	deaf   atomic.Int64 // until these Unix nanoseconds the next call ignores its context
}

func (h *handler) handle(ctx context.Context, m *retry.Message) error {
	s, err := h.act(ctx, m)
	if err != nil && s.panics {
		panic(err)
	}
	return err
}

func (h *handler) handleBatch(ctx context.Context, batch []*retry.Message) error {
	failed := retry.BatchError{}
	for _, m := range batch {
		if _, err := h.act(ctx, m); err != nil {
			failed[m] = err
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return failed
}

func (h *handler) act(ctx context.Context, m *retry.Message) (script, error) {
	call := h.begin(m)
	s := scriptOf(h.seed, call.ID)
	time.Sleep(max(s.takes, time.Duration(h.deaf.Swap(0)-call.Start)))
	if s.hangs && call.Attempt == 1 {
		<-ctx.Done()
	}
	call.End = time.Now().UnixNano()
	err := fmt.Errorf("failed at %d", call.End)
	switch {
	case s.postpones && call.Cause == 0:
		call.Result, call.Wait, err = audit.Postponed, s.asks, retry.Postpone(s.asks, err)
	case call.Attempt > s.failures:
		call.Result, err = audit.Succeeded, nil
	case s.permanent && call.Attempt == s.failures:
		call.Result, err = audit.Permanent, retry.Permanent(err)
	case s.asks > 0:
		call.Result, call.Wait, err = audit.Failed, s.asks, retry.After(s.asks, err)
	default:
		call.Result = audit.Failed
	}
	if err := json.NewEncoder(h.log).Encode(call); err != nil {
		fatal(err)
	}
	return s, err
}

func (h *handler) begin(m *retry.Message) audit.Call {
	call := audit.Call{
		Worker: h.worker, Start: time.Now().UnixNano(), Attempt: m.Attempt(), Origin: placeOf(m.Origin()), From: placeOf(m.Position()),
	}
	var headers []kgo.RecordHeader
	for _, header := range m.Headers() {
		headers = append(headers, kgo.RecordHeader(header))
	}
	call.ID, call.Digest = audit.IDOf(headers), audit.Digest(m.Key, m.Value, headers)
	if match := causePattern.FindStringSubmatch(m.Failure().Error); match != nil {
		call.Cause, _ = strconv.ParseInt(match[1], 10, 64)
	}
	return call
}

func placeOf(p retry.Position) audit.Place {
	return audit.Place{Topic: p.Topic, Partition: int32(p.Partition), Offset: p.Offset}
}
