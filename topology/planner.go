package topology

import (
	"fmt"
	"strings"
	"time"
)

// NewPlan compares a state with what its route needs. It does no I/O, and equal states give equal plans.
func NewPlan(s State, o Options) Plan {
	r := s.Route
	p := newPlanner(s, o)
	if !p.checkMain() {
		return p.Plan
	}
	for _, stage := range r.stages()[1:] {
		p.need(stage)
	}
	p.checkHold()
	if marks := s.Topics[r.MarksTopic()]; marks.expires() {
		p.Warnings = append(p.Warnings, expiringMarks(r))
	}
	_, skipped := s.retired(Retry)
	p.Warnings = append(p.Warnings, skipped...)
	if len(p.unchecked) > 0 {
		also := ""
		if len(p.unchecked) > 1 {
			also = " (nor are those of " + strings.Join(p.unchecked[1:], ", ") + ")"
		}
		p.warn(p.unchecked[0], "grant DescribeConfigs", "has settings that we may not read, so they are not checked or copied%s", also)
	}
	return p.Plan
}

type planner struct {
	Plan
	state     State
	strict    bool
	main      Topic
	unchecked []string // topics whose settings we may not read
}

func newPlanner(s State, o Options) *planner {
	return &planner{
		Plan:  Plan{Topic: s.Route.Topic, Group: s.Route.Group, Changes: []Change{}, Warnings: []Finding{}, Refusals: []Finding{}},
		state: s, strict: o.Strict, main: s.Topics[s.Route.Topic],
	}
}

func (p *planner) warn(topic, fix, format string, args ...any) {
	p.Warnings = append(p.Warnings, Finding{topic, fmt.Sprintf(format, args...), fix})
}

func (p *planner) refuse(topic, fix, format string, args ...any) {
	p.Refusals = append(p.Refusals, Finding{topic, fmt.Sprintf(format, args...), fix})
}

// checkMain reports whether the main topic exists or will.
func (p *planner) checkMain() bool {
	r := p.state.Route
	switch {
	case p.main.exists():
		if p.main.Partitions < r.Partitions {
			p.warn(r.Topic, "growing it moves keys, so do that yourself, or lower the route's partitions",
				"has %d partitions, fewer than the route's %d", p.main.Partitions, r.Partitions)
		}
		if p.main.Settings == nil {
			p.unchecked = append(p.unchecked, r.Topic)
		}
	case !p.creatable(r.Topic):
		return false
	case r.Partitions == 0:
		p.refuse(r.Topic, "check its name, create it, or give the route a partition count (Route.Partitions, or partitions in YAML) to have it created", "does not exist")
		return false
	default:
		p.Changes = append(p.Changes, creation(r.Topic, r.Partitions, nil))
	}
	return true
}

func creation(topic string, partitions int, settings map[string]string) Change {
	return Change{
		Action: ActionCreate, Topic: topic, Partitions: partitions, Replicas: brokerDefault, Settings: settings,
		Reason: "does not exist", Required: true,
	}
}

// creatable refuses a topic that we cannot see, or that Kafka would not create.
func (p *planner) creatable(name string) bool {
	if p.state.Topics[name].Hidden {
		p.refuse(name, "grant Describe on it, which Read and Write include", "is hidden from this client by the cluster's ACLs, or missing")
		return false
	}
	for other, topic := range p.state.Topics {
		if topic.exists() && collisionKey(other) == collisionKey(name) {
			p.refuse(name, "use that topic's spelling, or another name",
				"does not exist, and cannot beside %s, since Kafka does not tell '.' from '_'", other)
			return false
		}
	}
	return true
}

// need plans for a topic that the route writes to.
func (p *planner) need(stage Stage) {
	r := p.state.Route
	if other := p.state.namesake(stage.Topic); other != "" {
		p.warn(stage.Topic, "if that topic has a route, change one route's names", "is also a name that topic %s would use", other)
	}
	topic := p.state.Topics[stage.Topic]
	if !topic.exists() {
		if p.creatable(stage.Topic) {
			change := creation(stage.Topic, r.Partitions, r.settings(stage))
			if p.main.exists() { // otherwise Apply does this once it has made the main topic
				change = change.like(p.main)
			}
			p.Changes = append(p.Changes, change)
		}
		return
	}
	if topic.Settings == nil {
		p.unchecked = append(p.unchecked, stage.Topic)
	}
	p.checkPartitions(stage.Topic, topic)
	p.checkCleanup(stage, topic)
	p.checkSize(stage.Topic, topic)
	p.checkDurability(stage.Topic, topic)
}

func (p *planner) checkHold() {
	hold := p.state.hold()
	if p.strict || p.state.Topics[hold.Topic].exists() {
		p.need(hold)
	}
	for _, other := range p.state.Route.HoldTopics()[1:] {
		switch topic := p.state.Topics[other]; {
		case topic.exists() && other != hold.Topic:
			p.warn(other, "run the former group until it holds nothing, then delete the topic",
				"is a former group's hold topic, which is not read because %s exists", hold.Topic)
		case topic.Hidden && p.strict:
			p.warn(other, "if the former group used strict order, grant Read and Write on it",
				"would hold a former group's waiting records, but is hidden from this client by the cluster's ACLs")
		}
	}
}

func (p *planner) checkPartitions(name string, topic Topic) {
	want := p.main.Partitions
	if !p.main.exists() {
		want = p.state.Route.Partitions
	}
	problem := fmt.Sprintf("has %d partitions where the main topic has %d", topic.Partitions, want)
	if p.strict {
		problem += ", and strict order needs equal counts"
	}
	switch {
	case topic.Partitions < want:
		p.Changes = append(p.Changes, Change{Action: ActionGrow, Topic: name, Partitions: want, Reason: problem, Required: p.strict})
	case topic.Partitions > want && p.strict:
		p.refuse(name, "grow the main topic to match, or delete this one once it is drained and have it created again", "%s", problem)
	case topic.Partitions > want:
		p.warn(name, "the extra ones stay unused; to be rid of them, delete the topic once it is drained", "%s", problem)
	}
}

func (p *planner) checkCleanup(stage Stage, topic Topic) {
	name := stage.Topic
	switch {
	case stage.Kind == Hold && topic.expires():
		p.refuse(name, "run "+policyCommand(name, policyCompact), "deletes records by age or size, which would lose held ones")
	case stage.Kind == Hold && topic.Settings != nil && !topic.compacted():
		p.warn(name, "run "+policyCommand(name, policyCompact), "is not compacted, so it grows for ever and slows every start")
	case stage.Kind == Hold:
	case topic.compacted():
		p.refuse(name, "run "+policyCommand(name, policyDelete), "is compacted, which would lose all but the last failed record of each key")
	case stage.Kind == Retry:
		p.checkTierRetention(stage, topic)
	default:
		// A limit that is set on the topic is somebody's decision. One from the broker's defaults is not.
		for _, setting := range []string{retentionMillis, retentionBytes} {
			if !topic.Settings[setting].Chosen {
				p.raise(name, setting, unlimited, false, "from the broker's defaults, so dead letters expire")
			}
		}
	}
}

func (p *planner) checkTierRetention(tier Stage, topic Topic) {
	wait := p.state.Route.longestWait(tier)
	losing := topic.below(retentionMillis, wait.Milliseconds()+1)
	why := "less than seven days beyond its delay of "
	if losing {
		why = "so retention can delete a record before the end of its delay of "
	}
	if topic.below(retentionMillis, (wait + retentionMargin).Milliseconds()) {
		p.raise(tier.Topic, retentionMillis, tierRetention(wait), losing, why+wait.Round(time.Millisecond).String())
	}
	p.raise(tier.Topic, retentionBytes, unlimited, false, "so a backlog can push out records that are still waiting")
}

func (p *planner) checkSize(name string, topic Topic) {
	if _, known := p.main.number(maxMessageBytes); known && topic.Settings != nil {
		limit := p.main.forwardLimit()
		p.raise(name, maxMessageBytes, limit, false, "too little headroom for retry headers (64 KiB above the main topic's limit)")
		p.raise(name, segmentBytes, limit, false, "too small for the main topic's largest record")
	}
}

func (p *planner) checkDurability(name string, topic Topic) {
	if topic.Replicas < p.main.Replicas {
		p.warn(name, "add replicas with kafka-reassign-partitions.sh",
			"has a replication factor of %d where the main topic has %d", topic.Replicas, p.main.Replicas)
	}
	// More in-sync replicas than replicas would stop every write.
	if n, known := p.main.number(minInSync); known && n <= int64(topic.Replicas) {
		p.raise(name, minInSync, n, false, "lower than the main topic's")
	}
}

// raise plans a higher setting if the present one is known to be lower.
func (p *planner) raise(name, setting string, to int64, required bool, why string) {
	if topic := p.state.Topics[name]; topic.below(setting, to) {
		p.Changes = append(p.Changes, Change{
			Action: ActionRaise, Topic: name, Settings: map[string]string{setting: formatNumber(to)}, Required: required,
			Reason: fmt.Sprintf("has %s=%s, %s", setting, topic.Settings[setting].Value, why),
		})
	}
}

func expiringMarks(r Route) Finding {
	return Finding{r.MarksTopic(), "deletes records by age or size, which would bring replayed dead letters back",
		"run " + policyCommand(r.MarksTopic(), policyCompact)}
}
