package topology

import (
	"fmt"
	"slices"
)

// A claim is a topic name that a route uses, with the field to change if it cannot have it.
type claim struct{ topic, role, field string }

// claims lists the names that the user cannot change first, so that a collision is blamed on one that they can.
func (r Route) claims() []claim {
	claims := []claim{
		{r.Topic, Main.String(), "Topic"},
		{r.MarksTopic(), "marks", "Topic"},
		{r.HoldTopic(), Hold.String(), "Group"},
	}
	for _, tier := range r.Tiers() {
		claims = append(claims, claim{tier.Topic, Retry.String(), "Names.Retry"})
	}
	claims = append(claims, claim{r.DeadLetter("").Topic, DeadLetter.String(), "Names.DeadLetter"})
	for i, name := range r.DeadLetters {
		claims = append(claims, claim{r.DeadLetter(name).Topic, DeadLetter.String(), element("DeadLetters", i)})
	}
	return claims
}

func (c claim) collides(other claim) bool { return collisionKey(c.topic) == collisionKey(other.topic) }

func (c claim) collision(other claim, whose string) string {
	if c.topic == other.topic {
		return fmt.Sprintf("the %s topic %q is also %s %s topic; rename one", c.role, c.topic, whose, other.role)
	}
	return fmt.Sprintf("the %s topic %q collides with %s %s topic %q, since Kafka does not tell '.' from '_'; rename one",
		c.role, c.topic, whose, other.role, other.topic)
}

// ValidateRoutes reports what keeps routes from running on one cluster together, as a [*FieldError] for each
// problem with a path such as "Routes[1].Group". It passes over a route that fails [Route.Validate].
//
// Groups on one topic may share its retry and dead-letter topics, routes on different topics may share a group,
// and one route's dead-letter topic may be another's main topic.
func ValidateRoutes(routes ...Route) error {
	var p problems
	var valid []listedRoute
	for i, r := range routes {
		if r.Validate() != nil {
			continue
		}
		next := listedRoute{r, element("Routes", i), r.claims(), r.tierMatcher()}
		for _, earlier := range valid {
			if field, problem := next.conflict(earlier); problem != "" {
				p.add(next.path+"."+field, "%s", problem)
				break
			}
		}
		valid = append(valid, next)
	}
	return p.err()
}

type listedRoute struct {
	Route
	path   string
	claims []claim
	tier   func(topic string) values
}

// conflict returns the first reason why r cannot run beside other.
func (r listedRoute) conflict(other listedRoute) (field, problem string) {
	whose := "route " + other.Topic + "'s"
	sameTopic := r.Topic == other.Topic
	if sameTopic {
		if r.Group == other.Group {
			return "Group", fmt.Sprintf("two routes have topic %q and group %q, so each would get only some records; give each its own group", r.Topic, r.Group)
		}
		if i := slices.IndexFunc(r.groups(), other.Owns); i >= 0 {
			field = "Group"
			if i > 0 {
				field = element("FormerGroups", i-1)
			}
			return field, fmt.Sprintf("%q also belongs to the route of group %q on this topic, so both would handle its retries; keep it in one", r.groups()[i], other.Group)
		}
		whose = fmt.Sprintf("group %q's", other.Group)
	}
	for _, mine := range r.claims {
		for _, theirs := range other.claims {
			if mine.collides(theirs) && !mine.mayShare(theirs, sameTopic) {
				return mine.field, mine.collision(theirs, whose)
			}
		}
	}
	if c, found := other.wouldAdopt(r); found {
		return c.field, fmt.Sprintf("the %s topic %q fits the names of %s retry topics, and would be consumed as one; rename one", c.role, c.topic, whose)
	}
	if c, found := r.wouldAdopt(other); found {
		return "Names.Retry", fmt.Sprintf("also fits %s %s topic %q, which would be consumed as a retry topic; rename one", whose, c.role, c.topic)
	}
	return "", ""
}

func (c claim) mayShare(other claim, sameTopic bool) bool {
	switch {
	case c.topic != other.topic:
		return false
	case c.role == other.role:
		return sameTopic
	}
	roles := []string{c.role, other.role}
	return slices.Contains(roles, Main.String()) && slices.Contains(roles, DeadLetter.String())
}

// wouldAdopt finds a topic of other that r would take for a retired tier of its own.
func (r listedRoute) wouldAdopt(other listedRoute) (claim, bool) {
	for _, c := range other.claims {
		sharedTier := r.Topic == other.Topic && c.role == Retry.String()
		if !sharedTier && r.tier(c.topic) != nil {
			return c, true
		}
	}
	return claim{}, false
}

// tierMatcher recognises the names that the retry pattern gives, under any schedule, for Group or a former one.
func (r Route) tierMatcher() func(topic string) values { return r.matcher(r.Names.retry()) }

func (r Route) matcher(p pattern) func(topic string) values {
	groups := r.groups()
	if !p.has(phGroup) {
		groups = groups[:1]
	}
	// Longest first, or the dead letters of former group billing-old would be read as billing's, named "old".
	slices.SortStableFunc(groups, func(a, b string) int { return len(b) - len(a) })
	matchers := make([]func(string) values, len(groups))
	for i, group := range groups {
		matchers[i] = p.matcher(r.Topic, group)
	}
	return func(topic string) values {
		for _, match := range matchers {
			if v := match(topic); v != nil {
				return v
			}
		}
		return nil
	}
}
