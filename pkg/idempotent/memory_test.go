package idempotent_test

import (
	"context"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

func memory(t testing.TB, capacity int, cfg idempotent.Config) *idempotent.Memory {
	store, err := idempotent.NewMemory(capacity, byHeader(cfg))
	must(t, err)
	return store
}

func TestFullMemoryForgetsTheOldest(t *testing.T) {
	t.Parallel()
	store := memory(t, 2, idempotent.Config{})
	s := leased(store.Lease, store.LeaseBatch)
	h := s.batch(each(s.effect))
	must(t, h(t.Context(), messages("a", "b")))
	must(t, h(t.Context(), messages("c", "a", "b"))) // makes room for c, but not before it has seen a
	wantEqual(t, "effects", s.effects(), []string{"a", "b", "c"})
	must(t, h(t.Context(), messages("a", "b", "c")))
	wantEqual(t, "effects", s.effects(), []string{"a", "a", "b", "c"})
}

func TestFullMemoryKeepsLiveClaims(t *testing.T) {
	t.Parallel()
	store := memory(t, 1, idempotent.Config{})
	s := leased(store.Lease, store.LeaseBatch)
	h := s.one(s.effect)
	must(t, s.one(func(context.Context, *retry.Message) error {
		wantText(t, h(t.Context(), message("b", "b")), "raise its capacity")
		wantError(t, h(t.Context(), message("a", "a")), idempotent.ErrClaimed)
		return nil
	})(t.Context(), message("a", "a")))
	must(t, h(t.Context(), message("b", "b")))
	wantEqual(t, "effects", s.effects(), []string{"b"})
}
