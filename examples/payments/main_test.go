package main

import (
	"context"
	"errors"
	"log"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retrytest"
)

func TestEachPaymentIsBookedAndChargedOnce(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	broker := retrytest.NewBroker(t)
	topic := broker.Topic("payments", 3)
	db, err := openLedger(ctx, filepath.Join(t.TempDir(), "ledger.db"))
	if err != nil {
		t.Fatal(err)
	}

	var (
		story  strings.Builder
		ledger string
	)
	s := &shop{db: db, out: log.New(&story, "", 0)}
	if err := errors.Join(
		s.run(ctx, broker.Cluster(), topic),
		db.QueryRowContext(ctx, "SELECT group_concat(payment || '=' || cents, ' ' ORDER BY payment) FROM ledger").Scan(&ledger),
		db.Close(),
	); err != nil {
		t.Fatal(err, "\n", story.String())
	}

	if want := "pay-1=1000 pay-2=200 pay-3=30"; ledger != want {
		t.Errorf("the ledger is %s, want %s", ledger, want)
	}
	for text, want := range map[string]int{
		"skipped a duplicate":  4,
		"failed after writing": 1,
		"answer was lost":      1,
		"has no ID":            2,
		"3 ledger entries for 1230 cents, 1230 cents charged": 1,
	} {
		if got := strings.Count(story.String(), text); got != want {
			t.Errorf("%q appears %d times, want %d, in:\n%s", text, got, want, story.String())
		}
	}
}
