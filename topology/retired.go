package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// retired returns the tiers or dead-letter topics that an earlier form of the route left behind, and a warning
// for each tier that looks like one but is not consumed.
func (s State) retired(kind Kind) (stages []Stage, skipped []Finding) {
	for _, stage := range s.leftovers(kind) {
		doubt := s.doubt(stage)
		if doubt.Problem == "" {
			stages = append(stages, stage)
		} else if kind == Retry {
			skipped = append(skipped, doubt)
		}
	}
	return stages, skipped
}

// leftovers returns the existing topics that fit the route's pattern and are not in use. Other routes' dead-letter
// topics fit all the time, as order-placed.DLT does for topic order, so those are dropped without a word.
func (s State) leftovers(kind Kind) []Stage {
	r := s.Route
	p := r.Names.retry()
	if kind == DeadLetter {
		p = r.Names.deadLetter()
	}
	match, inUse := r.matcher(p), r.topicNames()
	var stages []Stage
	for _, name := range slices.Sorted(maps.Keys(s.Topics)) {
		v := match(name)
		if v == nil || !s.Topics[name].exists() || slices.Contains(inUse, name) {
			continue
		}
		stage := r.stage(kind, p, v)
		stage.Retired = true
		if kind == Retry {
			stage.Delay = r.retiredDelay(v)
		} else if s.namesake(name) != "" || s.hasOtherTiers(v) {
			continue
		}
		stages = append(stages, stage)
	}
	// Shorter names first puts retry-9 before retry-10.
	slices.SortStableFunc(stages, func(a, b Stage) int { return cmp.Compare(len(a.Topic), len(b.Topic)) })
	return stages
}

func (r Route) retiredDelay(v values) time.Duration {
	if ms, err := strconv.ParseInt(cmp.Or(v[phMillis], v[phMillisOpt]), 10, 64); err == nil {
		return min(time.Duration(ms)*time.Millisecond, MaxDelay)
	}
	return slices.Max(r.delays())
}

// doubt says why a leftover must not be read, or returns the zero Finding.
func (s State) doubt(stage Stage) Finding {
	const lead = "fits the route's retry topics but is not consumed, since "
	topic := s.Topics[stage.Topic]
	switch {
	case topic.ReadDenied:
		return Finding{stage.Topic, lead + "we may not read it",
			fmt.Sprintf("if it holds this group's retries, grant Read on it and on group %q", stage.Group)}
	case stage.Kind != Retry:
	case topic.compacted():
		return Finding{stage.Topic, lead + "it is compacted, which no retry topic is",
			"if it holds this group's retries, run " + policyCommand(stage.Topic, policyDelete)}
	case s.firstTierOf(stage.Topic) != "":
		return Finding{stage.Topic, lead + s.firstTierOf(stage.Topic) + " shows it to be another route's main topic",
			"rename that topic, or change this route's Names"}
	case s.namesake(stage.Topic) != "":
		return Finding{stage.Topic, lead + "it is named after topic " + s.namesake(stage.Topic),
			"if it holds this group's retries, drain it with the route as it was"}
	}
	return Finding{}
}

// namings are the patterns by which other routes are recognised.
func (s State) namings() []Names { return []Names{s.Route.Names, {}, SpringNames()} }

// namesake returns another existing topic after which name would be a retry or dead-letter topic, or "".
func (s State) namesake(name string) string {
	found := ""
	for topic := range s.Topics {
		if topic == s.Route.Topic || topic == name || !strings.Contains(name, topic) || !strings.Contains(topic, s.Route.Topic) {
			continue
		}
		for _, names := range s.namings() {
			other := Route{Topic: topic, Group: s.Route.Group, Names: names}
			if other.tierMatcher()(name) != nil || other.matcher(names.deadLetter())(name) != nil {
				found = max(found, topic) // the same one whatever the map's order
			}
		}
	}
	return found
}

// firstTierOf returns an existing topic that is named as a tier of main, or "". Every route has one.
func (s State) firstTierOf(main string) string {
	var related []string
	for name := range s.Topics {
		if name != main && strings.Contains(name, main) {
			related = append(related, name)
		}
	}
	if len(related) == 0 {
		return ""
	}
	slices.Sort(related)
	for _, names := range s.namings() {
		match := Route{Topic: main, Group: s.Route.Group, Names: names}.tierMatcher()
		if i := slices.IndexFunc(related, func(name string) bool { return match(name) != nil }); i >= 0 {
			return related[i]
		}
	}
	// PerGroupNames, for whichever group.
	if i := slices.IndexFunc(related, func(name string) bool {
		rest, ok := strings.CutPrefix(name, main+"-")
		return ok && strings.HasSuffix(rest, "-retry-0")
	}); i >= 0 {
		return related[i]
	}
	return ""
}

// hasOtherTiers recognises a dead-letter topic by the tiers beside it: order-placed-shipping.DLT next to
// order-placed-shipping-retry-0 belongs to group shipping, or to a topic that is gone, not to a rule of ours.
func (s State) hasOtherTiers(v values) bool {
	name := v[phDeadLetter]
	for name != "" {
		if s.firstTierOf(v[phTopic]+"-"+name) != "" || s.firstTierOf(v[phTopic]+"-"+v[phGroup]+"-"+name) != "" {
			return true
		}
		name = name[:max(strings.LastIndex(name, "-"), 0)] // shipping-validation may be one of shipping's
	}
	return false
}

// topicNames returns every topic that the route names, whether or not it needs it.
func (r Route) topicNames() []string {
	names := append(r.HoldTopics(), r.MarksTopic())
	for _, stage := range r.stages() {
		names = append(names, stage.Topic)
	}
	return names
}
