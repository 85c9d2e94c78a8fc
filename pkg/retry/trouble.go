package retry

import (
	"errors"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/internal/hold"
)

const (
	// patience is how long a fault that may pass by itself, such as an election, goes unreported.
	patience       = 5 * time.Second
	outagePatience = 50 * time.Millisecond
	remindEvery    = time.Minute
	// overdueAfter is how long after its context ended a call is reported as ignoring it.
	overdueAfter = time.Second
)

// patienceFor is zero for an error that only an operator can mend.
func patienceFor(err error) time.Duration {
	for _, definite := range []error{
		kafka.TopicAuthorizationFailed, kafka.GroupAuthorizationFailed, kafka.ClusterAuthorizationFailed,
		kafka.SASLAuthenticationFailed, kafka.InvalidSessionTimeout, kafka.InvalidGroupId,
		kafka.MessageSizeTooLarge, kafka.RecordListTooLarge, kafka.InvalidRecord, kafka.InvalidTimestamp, hold.ErrFormat,
	} {
		if errors.Is(err, definite) {
			return 0
		}
	}
	return patience
}

// trouble is a fault that is raised each time it is met, and shown as a Problem once it has lasted.
type trouble struct {
	problem  Problem
	since    instant // 0 if there is none
	loggedAt instant // 0 until it is shown
	minor    bool    // logged as a warning, and never shown in health
}

func (t *trouble) shown() bool { return t.loggedAt != 0 && !t.minor }

func (t *trouble) raise(e *pipeline, problem Problem, after time.Duration, now instant) {
	if t.since == 0 {
		t.since = now
	}
	problem.Since = t.since.time()
	t.problem = problem
	if now.sub(t.since) < after || t.loggedAt != 0 && now.sub(t.loggedAt) < remindEvery {
		return
	}
	t.loggedAt = now
	level := zerolog.ErrorLevel
	if t.minor {
		level = zerolog.WarnLevel
	}
	if e.journal.problems.admit(now) {
		e.afterUnlock(func() { e.log.WithLevel(level).Str("problem", string(problem.Kind)).Msg(problem.String()) })
	}
}

func (t *trouble) clear(e *pipeline) {
	if problem := t.problem; t.loggedAt != 0 && e.journal.problems.admit(clock()) {
		e.afterUnlock(func() {
			e.log.Info().Str("problem", string(problem.Kind)).Msgf("%s is moving again after %s",
				problem.place(), time.Since(problem.Since).Round(time.Millisecond))
		})
	}
	*t = trouble{}
}

// troubles are a partition's, at most one of each kind.
type troubles []*trouble

// report raises a trouble of p. Once it is shown it also goes into the commit, where reprise status finds it.
func (p *partition) report(kind ProblemKind, offset int64, cause, fix string, after time.Duration, now instant) {
	if p.state == dropped {
		return
	}
	i := p.troubles.find(kind)
	if i < 0 {
		i, p.troubles = len(p.troubles), append(p.troubles, &trouble{minor: p.stage.Retired && kind == ProblemFetch})
	}
	t := p.troubles[i]
	t.raise(p.e, Problem{
		Kind: kind, Topic: p.source.topic, Partition: int(p.source.partition), Offset: offset, Cause: cause, Fix: fix,
	}, after, now)
	if t.shown() {
		p.stage.commitSoon()
	}
}

// resolve ends a trouble of p, if it has it.
func (p *partition) resolve(kind ProblemKind) {
	if i := p.troubles.find(kind); i >= 0 {
		p.troubles[i].clear(p.e)
		p.troubles = slices.Delete(p.troubles, i, i+1)
		p.stage.commitSoon()
	}
}

func (ts troubles) find(kind ProblemKind) int {
	return slices.IndexFunc(ts, func(t *trouble) bool { return t.problem.Kind == kind })
}

// cause returns the trouble that best explains why p is not moving, or nil.
func (p *partition) cause() *trouble {
	if i := slices.IndexFunc(p.troubles, (*trouble).shown); i >= 0 {
		return p.troubles[i]
	}
	if p.overdue != nil && p.overdue.shown() {
		return p.overdue
	}
	if p.e.outage.shown() && (p.open.len > 0 || len(p.chunks) > 0) {
		return &p.e.outage
	}
	return nil
}

// inspect reports the calls that ignore their context, and has an outage noted in the commits.
func (e *pipeline) inspect(now instant) {
	for r := range e.runs {
		if len(r.tasks) == 0 || r.overdue == nil && !r.ignoresContext(now) {
			continue
		}
		if r.overdue == nil {
			r.overdue = new(trouble)
		}
		t := r.tasks[0]
		t.part.overdue = r.overdue
		r.overdue.raise(e, Problem{
			Kind: ProblemHandler, Topic: t.part.source.topic, Partition: int(t.part.source.partition), Offset: t.offset,
			Cause: "its handler call has ignored the end of its context",
			Fix:   "make the handler return when its context ends; restarting the process releases the record",
		}, 0, now)
		t.part.stage.commitSoon()
	}
	if e.outage.shown() {
		e.commitAll()
	}
}

func (r *run) ignoresContext(now instant) bool {
	ctx := r.ctx.Load()
	return ctx.age() > ctx.timeout+overdueAfter || r.interruptedAt != 0 && now.sub(r.interruptedAt) > overdueAfter
}

// problems lists the troubles that are shown.
func (e *pipeline) problems() []Problem {
	all := troubles{&e.outage, &e.handOff}
	for r := range e.runs {
		if r.overdue != nil {
			all = append(all, r.overdue)
		}
	}
	for _, s := range e.stages {
		all = append(all, &s.membership, &s.commits)
	}
	for _, l := range e.lanes {
		for _, p := range l.partitions {
			all = append(all, p.troubles...)
		}
	}
	var problems []Problem
	for _, t := range all {
		if t.shown() {
			problems = append(problems, t.problem)
		}
	}
	return problems
}
