package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/reprise-kafka/reprise/pkg/deadletter"
)

// keptJobs is how many jobs have a page. The audit trail is in Kafka.
const keptJobs = 100

// jobs are replays and dismissals. They outlive their request, so closing a tab leaves none half done.
type jobs struct {
	mu     sync.Mutex
	all    []*job // oldest first
	closed bool
}

type job struct {
	stop context.CancelFunc
	done chan struct{}

	mu    sync.Mutex
	state jobView
}

type jobView struct {
	ID       string
	Route    *route
	Verb     verb
	By, Note string
	Began    time.Time
	Result   deadletter.Result
	Running  bool
	Stopped  bool
	Err      error
}

func (v jobView) page() (string, string) { return "job", v.Verb.Title + " on " + v.Route.Topic }
func (v jobView) Path() string           { return v.Route.Path + "/jobs/" + url.PathEscape(v.ID) }

type work func(ctx context.Context, progress func(deadletter.Result)) (deadletter.Result, error)

// start runs w unless a job with this ID exists, so a form that is sent twice acts once.
func (js *jobs) start(state jobView, w work) *job {
	js.mu.Lock()
	defer js.mu.Unlock()
	if j := js.findLocked(state.ID); j != nil {
		return j
	}
	if i := slices.IndexFunc(js.all, func(j *job) bool { return !j.snapshot().Running }); i >= 0 && len(js.all) >= keptJobs {
		js.all = slices.Delete(js.all, i, i+1)
	}
	ctx, stop := context.WithCancel(context.Background())
	if js.closed {
		stop()
	}
	state.Began, state.Running = time.Now(), true
	j := &job{stop: stop, done: make(chan struct{}), state: state}
	js.all = append(js.all, j)
	go j.run(ctx, w)
	return j
}

func (j *job) run(ctx context.Context, w work) {
	defer close(j.done)
	defer j.stop()
	result, err := w(ctx, func(r deadletter.Result) {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.state.Result = r
	})
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.state.Result, j.state.Running = result, false; errors.Is(err, context.Canceled) {
		j.state.Stopped = true
	} else {
		j.state.Err = err
	}
}

func (j *job) snapshot() jobView {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.state
}

// awaitBriefly lets a small job show its result at once, in place of a progress bar.
func (j *job) awaitBriefly(ctx context.Context) {
	select {
	case <-j.done:
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
}

func (js *jobs) findLocked(id string) *job {
	if i := slices.IndexFunc(js.all, func(j *job) bool { return j.snapshot().ID == id }); i >= 0 {
		return js.all[i]
	}
	return nil
}

func (js *jobs) running() (views []jobView) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, j := range js.all {
		if v := j.snapshot(); v.Running {
			views = append(views, v)
		}
	}
	return views
}

// close stops every job, and waits while each marks what it has sent.
func (js *jobs) close() {
	js.mu.Lock()
	js.closed = true
	all := slices.Clone(js.all)
	js.mu.Unlock()
	for _, j := range all {
		j.stop()
	}
	for _, j := range all {
		<-j.done
	}
}

// serve shows a job's page. A POST stops the job.
func (js *jobs) serve(w http.ResponseWriter, r *http.Request, _ *route) (view, error) {
	js.mu.Lock()
	j := js.findLocked(r.PathValue("id"))
	js.mu.Unlock()
	if j == nil {
		return nil, notFound("This console does not know that job; it may have been restarted. What was done shows under Replayed and Dismissed.")
	}
	if r.Method != http.MethodPost {
		return j.snapshot(), nil
	}
	j.stop()
	j.awaitBriefly(r.Context())
	http.Redirect(w, r, j.snapshot().Path(), http.StatusSeeOther)
	return nil, nil
}
