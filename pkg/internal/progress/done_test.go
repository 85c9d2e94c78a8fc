package progress

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// roundTrip stores done beside the largest values that the other fields can have.
func roundTrip(t *testing.T, offset int64, done []Range) []Range {
	t.Helper()
	metadata := Encode(offset, Progress{
		Done: done, Stuck: strings.Repeat("x", 1000), StuckSince: math.MinInt64, FirstPartitions: math.MinInt,
		Partitions: math.MinInt, BlockedKeys: math.MinInt, HeldRecords: math.MinInt, BlockedSince: math.MinInt64,
	})
	got := Decode(offset, metadata)
	if len(metadata) > 4096 || got.BlockedSince != math.MinInt64 {
		t.Fatalf("%d bytes of metadata gave %+v", len(metadata), got)
	}
	return got.Done
}

// wantStartOf checks that got claims nothing that done does not, and lacks only a tail.
func wantStartOf(t *testing.T, done, got []Range) {
	t.Helper()
	if len(got) == 0 && len(done) == 0 {
		return
	}
	last := len(got) - 1
	if last < 0 || last >= len(done) || !slices.Equal(got[:last], done[:last]) || got[last].From != done[last].From || got[last].To > done[last].To {
		t.Fatalf("got %v, which is not the start of %v", got, done)
	}
}

// ranges makes n ranges after offset, with gaps and lengths given by step.
func ranges(offset int64, n int, step func() int64) []Range {
	done := make([]Range, n)
	for i := range done {
		done[i].From = offset + step()
		done[i].To = done[i].From + step()
		offset = done[i].To
	}
	return done
}

func TestWorstCasesWithinTheLimitsFit(t *testing.T) {
	t.Parallel()
	const offset = 1 << 50
	wide := 0
	for name, done := range map[string][]Range{
		"every other offset": ranges(offset, MaxSpan/2, func() int64 { return 1 }),
		"as many four-byte steps as 500 million offsets allow": ranges(offset, MaxOpen, func() int64 {
			if wide++; wide <= 234 {
				return 1 << 21
			}
			return 1 << 14
		}),
		"up to the last offset": {{offset + 1, math.MaxInt64}},
	} {
		if got := roundTrip(t, offset, done); !slices.Equal(got, done) {
			t.Errorf("%s: kept %d of %d ranges", name, len(got), len(done))
		}
	}
}

func TestOnlyATailBeyondTheLimitsIsCut(t *testing.T) {
	t.Parallel()
	cut := 0
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 1))
		offset, widest := rng.Int64N(1<<40), int64(1)<<rng.IntN(20)
		done := ranges(offset, rng.IntN(1<<rng.IntN(15)), func() int64 { return 1 + rng.Int64N(widest) })
		got := roundTrip(t, offset, done)
		wantStartOf(t, done, got)
		if slices.Equal(got, done) {
			continue
		}
		cut++
		if len(got) < MaxOpen || len(got) < len(done) && done[len(got)].To <= offset+MaxSpan {
			t.Fatalf("seed %d: kept only %d ranges, over %d offsets", seed, len(got), got[len(got)-1].To-offset)
		}
	}
	if cut == 0 {
		t.Error("no case was large enough to be cut")
	}
}

func TestUntidyRangesNeverClaimMore(t *testing.T) {
	t.Parallel()
	got := roundTrip(t, 10, []Range{{2, 5}, {8, 12}, {12, 14}, {16, 16}, {19, 17}, {20, 25}, {22, 27}, {15, 16}})
	if want := []Range{{10, 14}, {20, 27}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
