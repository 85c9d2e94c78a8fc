package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/reprise-kafka/reprise/pkg/console"
	"github.com/reprise-kafka/reprise/topology"
)

func TestAReplayThatIsCutShortMarksExactlyWhatItSent(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*fixture, page){
		"by its button": func(_ *fixture, job page) { job.submit().ends("Stopped after") },
		"by Close":      func(f *fixture, _ page) { f.console.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.fill(500)
			job := f.get(f.list+"/replay?all=1").submit("rate", "2").says(http.StatusOK, "Replaying dead letters")
			f.get(f.list).follow("Follow or stop it").says(http.StatusOK, "so far")
			f.Await(f.route.TierAfter(1).Topic, 1)
			stop(f, job)

			restarted := serve(t, console.Config{Cluster: f.Cluster(), Routes: []topology.Route{f.route}})
			restarted.get(f.list).says(http.StatusOK, fmt.Sprint(500-len(f.replayed()), " messages"))
			restarted.get(job.url.RequestURI()).says(http.StatusNotFound, "may have been restarted")
		})
	}
}
