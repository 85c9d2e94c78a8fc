// Command faults runs reprise through faults on a cluster of its own, and audits what became of every record.
// docs/faults.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// mode is a kind of run.
type mode struct {
	rate    float64       // records a second
	lasts   time.Duration // the least time for which they are produced
	settles time.Duration // the most time that the work may take after that
	storms  func(*rand.Rand) []storm
	planted bool // the routes have bugs, which must be caught
	flat    bool // the workers' memory, goroutines and connections must not grow
}

// longRun is the number of storms that gives at least 200 faults and a million records.
const longRun = 8

func modeOf(name string, n int) (mode, error) {
	switch name {
	case "short":
		return mode{rate: 500, settles: 2 * time.Minute, storms: shortStorms}, nil
	case "long":
		storms := func(random *rand.Rand) []storm { return longStorms(random, n) }
		return mode{rate: 1700, lasts: time.Duration(n) * 78 * time.Second, settles: 3 * time.Minute, storms: storms}, nil
	case "soak":
		const lasts = 15 * time.Minute
		storms := func(random *rand.Rand) []storm { return soakStorms(random, lasts) }
		return mode{rate: 200, lasts: lasts, settles: time.Minute, storms: storms, flat: true}, nil
	case "planted":
		storms := func(*rand.Rand) []storm { return nil }
		return mode{rate: 5000, lasts: 2 * time.Second, settles: 10 * time.Second, storms: storms, planted: true}, nil
	}
	return mode{}, fmt.Errorf("there is no mode %q; use short, long, soak or planted", name)
}

func main() {
	becomeWorker()
	name := flag.String("mode", "short", "short, long, soak or planted")
	seed := flag.Uint64("seed", uint64(rand.Uint32()), "draws the records, their failures and the faults; random unless given")
	storms := flag.Int("storms", longRun, "the length of the long run; a storm has 26 faults")
	keep := flag.Bool("keep", false, "keep the workers' logs even if the run passes")
	flag.Parse()
	if flag.NArg() > 0 {
		fatal(errors.New("it takes only flags; see -help"))
	}
	if err := run(*name, max(*storms, 1), *seed, *keep); err != nil {
		fatal(err)
	}
}

func run(name string, storms int, seed uint64, keep bool) error {
	m, err := modeOf(name, storms)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "reprise-faults-")
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	t := &trial{mode: m, seed: seed, dir: dir, out: os.Stdout}
	if err := t.run(ctx); err != nil {
		return fmt.Errorf("%w\nfailed with -mode %s -seed %d; the logs are in %s", err, name, seed, dir)
	}
	t.say("passed")
	if keep {
		return nil
	}
	return os.RemoveAll(dir)
}

func fatal(err error) {
	fmt.Fprintln(os.Stderr, "faults:", err)
	os.Exit(1)
}
