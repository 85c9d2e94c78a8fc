package audit

import (
	"math"
	"slices"
)

// checkOrder requires that no record is first called before the one ahead of it has released their key. Stories are in
// the order of their offsets.
func (j *judge) checkOrder(stories []*story, losses losses) {
	type line struct {
		partition int32
		key       string
	}
	ahead := map[line]*story{}
	for _, s := range stories {
		l := line{partition: s.Partition}
		if j.Route.Order != ByPartition {
			l.key = string(s.Key)
		}
		if len(s.calls) == 0 || s.Key == nil && j.Route.Order != ByPartition {
			continue
		}
		if a := ahead[l]; a != nil && s.calls[0].Start < j.released(a) && !j.vanished(a, s, losses) {
			j.violate(Disorder, slices.Concat(a.calls, s.calls), "%s passed %s", s.Place, a.Place)
		}
		ahead[l] = s
		inTier := func(c Call) bool { return c.From.Topic != j.Route.Topic && c.From.Topic != j.Route.Hold() }
		if j.Route.Order == Strict && slices.ContainsFunc(s.calls, inTier) {
			j.violate(Disorder, s.calls, "%s waited in a retry topic, not in the hold topic", s.Place)
		}
	}
}

// vanished reports whether a record was with a worker that a fault hit, and left the topic, so that the partition's
// next owner could only go on with the next one.
func (j *judge) vanished(s, next *story, l losses) bool {
	return (s.Compacted || covers(l.expired, s.Place)) && s.calls[0].Worker != next.calls[0].Worker && j.disturbed(s.calls[0])
}

// released returns when a record let the next one go: at the end of a call or, under Strict, once it was settled.
func (j *judge) released(s *story) int64 {
	at := int64(math.MaxInt64)
	for _, c := range s.calls {
		if j.Route.Order != Strict || c.Result == Succeeded {
			at = min(at, c.End)
		}
	}
	for _, l := range s.letters {
		if j.Route.Order == Strict {
			at = min(at, l.Time.UnixNano())
		}
	}
	return at
}
