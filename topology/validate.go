package topology

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	maxPartitions = 10_000 // what a KRaft controller creates in one request
	maxListed     = 100    // entries in DeadLetters or FormerGroups
)

// Validate reports every problem as a [*FieldError], without using the network.
func (r Route) Validate() error {
	var p problems
	r.checkIdentity(&p)
	r.checkPatterns(&p)
	r.checkSchedule(&p)
	if len(p) == 0 { // names made from a bad field would only repeat its problem
		r.checkNames(&p)
	}
	r.checkLimits(&p)
	return p.err()
}

func (r Route) checkIdentity(p *problems) {
	if r.Topic == "" {
		p.add("Route.Topic", "is required")
	} else if problem := topicNameProblem(r.Topic); problem != "" {
		p.add("Route.Topic", "%s", problem)
	}
	inTopics := r.Names.retry().has(phGroup) || r.Names.deadLetter().has(phGroup)
	checkGroup(p, "Route.Group", r.Group, inTopics)
	checkList(p, "Route.FormerGroups", r.FormerGroups, func(field, group string) {
		checkGroup(p, field, group, inTopics)
		if group == r.Group && group != "" {
			p.add(field, "%q is Route.Group itself; list only its earlier names", group)
		}
	})
	checkList(p, "Route.DeadLetters", r.DeadLetters, func(field, name string) {
		if name == "" {
			p.add(field, "is empty; the plain dead-letter topic always exists and needs no entry")
		} else if problem := topicNameProblem(name); problem != "" {
			p.add(field, "%s", problem)
		}
	})
}

func checkGroup(p *problems, field, group string, inTopics bool) {
	switch {
	case group == "":
		p.add(field, "is required")
	case len(group) > maxNameLength:
		p.add(field, "is %d bytes long; use at most %d", len(group), maxNameLength)
	case !utf8.ValidString(group), group != strings.TrimSpace(group),
		strings.ContainsFunc(group, func(r rune) bool { return !unicode.IsPrint(r) }):
		p.add(field, "%q has a space at one end or an invisible character; remove it", group)
	case inTopics && topicNameProblem(group) != "":
		p.add(field, "Route.Names puts the group in topic names, but %s", topicNameProblem(group))
	}
}

func checkList(p *problems, field string, names []string, check func(field, name string)) {
	if len(names) > maxListed {
		p.add(field, "has %d entries; use at most %d", len(names), maxListed)
		return
	}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			p.add(element(field, i), "%q is listed twice", name)
		} else {
			check(element(field, i), name)
		}
	}
}

func (r Route) checkPatterns(p *problems) {
	retry, dead := r.Names.retry(), r.Names.deadLetter()
	// Every existing topic that fits the retry pattern is consumed, so "{topic}-{index}" would take in orders-2024.
	if checkPattern(p, "Route.Names.Retry", r.Names.Retry, phIndex, phMillis, phMillisOpt, phRepeat) &&
		!strings.ContainsFunc(retry.expand(nil), isLetter) {
		p.add("Route.Names.Retry", "%q could match unrelated topics; add a word such as \"retry\"", r.Names.Retry)
	}
	if checkPattern(p, "Route.Names.DeadLetter", r.Names.DeadLetter, phDeadLetter) &&
		len(r.DeadLetters) > 0 && !dead.has(phDeadLetter) {
		p.add("Route.Names.DeadLetter", "%q needs {name} to tell the topics of Route.DeadLetters apart", r.Names.DeadLetter)
	}
}

// checkPattern reports whether text is made of legal characters, {topic}, {group} and the other given placeholders.
func checkPattern(p *problems, field, text string, others ...string) bool {
	if len(text) > maxNameLength {
		p.add(field, "is %d bytes long; use at most %d", len(text), maxNameLength)
		return false
	}
	allowed := append([]string{phTopic, phGroup}, others...)
	for _, s := range parsePattern(text) {
		if s.placeholder != "" && !slices.Contains(allowed, s.placeholder) {
			p.add(field, "%q is not one of its placeholders: %s", s.placeholder, strings.Join(allowed, ", "))
			return false
		}
		if strings.ContainsFunc(s.text, illegalInTopic) {
			p.add(field, "%q may hold only {placeholders}, a-z, A-Z, 0-9, '.', '_' and '-'", text)
			return false
		}
	}
	if text != "" && strings.Contains(separators, text[:1]) {
		p.add(field, "%q is a suffix, not a whole name; write %q", text, phTopic+text)
		return false
	}
	return true
}

func (r Route) checkSchedule(p *problems) {
	checkDelays(p, "Route.Delays", r.Delays)
	switch {
	case r.Attempts < 0:
		p.add("Route.Attempts", "is %d; it counts the first delivery too, so use at least 1, or 0 for the default", r.Attempts)
	case r.Attempts > 1 && r.Delays != nil && len(r.Delays) == 0:
		p.add("Route.Attempts", "is %d, but Route.Delays is an empty list, which means no retries; give a delay", r.Attempts)
	case r.Attempts > 0 && len(r.Delays) > max(r.Attempts-1, 1):
		p.add("Route.Attempts", "is %d, the first delivery included, which leaves some of the %d Route.Delays unused; "+
			"raise it to %d, leave it out, or give fewer delays", r.Attempts, len(r.Delays), len(r.Delays)+1)
	}
}

// checkLimits covers the settings from which no name is made.
func (r Route) checkLimits(p *problems) {
	checkDelays(p, "Route.InPlace", r.InPlace)
	if inRange := r.Jitter >= 0 && r.Jitter <= 1; !inRange { // NaN is in no range
		p.add("Route.Jitter", "is %v; it is a share of the delay from 0 to 1, such as 0.2", r.Jitter)
	}
	checkDuration(p, "Route.GiveUpAfter", r.GiveUpAfter)
	if r.GiveUpAfter > 0 && r.MaxAttempts() == 1 && len(r.InPlace) == 0 {
		p.add("Route.GiveUpAfter", "has no effect, since Route.Attempts and Route.Delays allow no retry; remove it or allow one")
	}
	if r.Partitions < 0 || r.Partitions > maxPartitions {
		p.add("Route.Partitions", "is %d; use 1 to %d, or 0 if the topic exists", r.Partitions, maxPartitions)
	}
}

func checkDelays(p *problems, field string, delays []time.Duration) {
	if len(delays) > maxDelays {
		p.add(field, "has more than %d delays; use fewer", maxDelays)
		return
	}
	for i, d := range delays {
		checkDuration(p, element(field, i), d)
		if d > MaxDelay {
			p.add(element(field, i), "is %v; the longest delay is 30 days (%v)", d, MaxDelay)
		}
	}
}

func checkDuration(p *problems, field string, d time.Duration) {
	if d < 0 {
		p.add(field, "is %v; it cannot be negative", d)
	} else if d > 0 && d < time.Millisecond {
		p.add(field, "is %v, less than a millisecond; is its unit missing?", d)
	}
}

// checkNames refuses derived names that Kafka would not accept, or that would give one topic two jobs.
func (r Route) checkNames(p *problems) {
	delayOf := map[string]time.Duration{}
	for i := range r.delays() {
		tier := r.TierAfter(i + 1)
		if d, seen := delayOf[tier.Topic]; seen && d != tier.Delay {
			p.add("Route.Names.Retry", "gives the delays %v and %v one topic, %q, where the shorter would wait behind the longer; add {index}",
				d, tier.Delay, tier.Topic)
			return
		}
		delayOf[tier.Topic] = tier.Delay
	}
	if len(delayOf) > maxTiers {
		p.add("Route.Delays", "needs %d retry topics; use at most %d, and Route.Attempts to reuse the last", len(delayOf), maxTiers)
		return
	}
	claims := r.claims()
	reported := map[string]bool{}
	for i, c := range claims {
		problem := topicNameProblem(c.topic)
		if problem != "" {
			problem = "the " + c.role + " topic " + problem + "; choose a shorter or another name or pattern"
		} else if j := slices.IndexFunc(claims[:i], c.collides); j >= 0 {
			problem = c.collision(claims[j], "the route's")
		}
		if problem != "" && !reported[c.field] {
			reported[c.field] = true
			p.add("Route."+c.field, "%s", problem)
		}
	}
}
