//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/reprise-kafka/reprise/scripts/internal/repo"
)

// match is a workload and the contenders that run it.
type match struct {
	workload
	contenders []contender
}

// newMatch leaves out the ceiling where calls take time: it makes one at a time, so it is no ceiling there.
func newMatch(w workload, names []string) (match, error) {
	m := match{workload: w}
	for _, name := range names {
		c, err := newContender(name)
		if err != nil {
			return m, err
		}
		if w.parks && c.mode == "strict" {
			return m, errors.New("strict order would hold the records of parked for an hour; leave one of them out")
		}
		if c.program != "ceiling" || w.instant() {
			m.contenders = append(m.contenders, c)
		}
	}
	if len(m.contenders) == 0 {
		return m, fmt.Errorf("the ceiling does not apply to %s, whose calls take time; add another contender", w.name)
	}
	return m, nil
}

// runner plays matches. A trial that breaks ends only its own series.
type runner struct {
	runs    int
	dir     string
	built   map[string]string // by program: the executable, or for Spring the class path
	results []result
	broken  []error
}

// play uses the given brokers, if any, for the matches that need no cluster of their own.
func (r *runner) play(ctx context.Context, matches []match, brokers string) (err error) {
	if r.dir, err = os.MkdirTemp("", "reprise-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(r.dir)
	if err := r.build(ctx, matches); err != nil {
		return err
	}
	for len(matches) > 0 && err == nil {
		needs := matches[0].network
		n := slices.IndexFunc(matches, func(m match) bool { return m.network != needs })
		if n < 0 {
			n = len(matches)
		}
		some := matches[:n]
		matches = matches[n:]
		if given := strings.Split(brokers, ","); brokers != "" && needs == (network{}) {
			err = r.alternate(ctx, cluster{given, given}, some)
			continue
		}
		err = needs.with(ctx, func(on cluster) error {
			log.Print("warming up the brokers with one uncounted run")
			if _, err := r.trial(ctx, on, some[0].workload, some[0].contenders[0]); err != nil {
				return err
			}
			return r.alternate(ctx, on, some)
		})
	}
	return errors.Join(append(r.broken, err)...)
}

func (r *runner) build(ctx context.Context, matches []match) error {
	root, err := repo.Root(ctx)
	if err != nil {
		return err
	}
	r.built = map[string]string{}
	for _, m := range matches {
		for _, c := range m.contenders {
			if r.built[c.program] != "" {
				continue
			}
			if r.built[c.program], err = c.build(ctx, root, r.dir); err != nil {
				return err
			}
		}
	}
	return nil
}

// alternate lets the contenders take turns, so that a drift of the machine touches
// all alike. Each run goes to standard error as a line of JSON.
func (r *runner) alternate(ctx context.Context, on cluster, matches []match) error {
	for _, m := range matches {
		broke := map[contender]bool{}
		for _, c := range slices.Repeat(m.contenders, r.runs) {
			if broke[c] {
				continue
			}
			result, err := r.trial(ctx, on, m.workload, c)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err != nil {
				broke[c], r.broken = true, append(r.broken, fmt.Errorf("%s on %s: %w", c.name, m.name, err))
				log.Printf("%s broke on %s; the cause follows the table", c.name, m.name)
				continue
			}
			r.results = append(r.results, result)
			if err := json.NewEncoder(os.Stderr).Encode(result); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) trial(ctx context.Context, on cluster, w workload, c contender) (result, error) {
	if c.program == "spring" {
		w = w.forSpring()
	}
	return runTrial(ctx, on, r.dir, w, c, c.command(r.built[c.program], w))
}
