package console_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/console"
)

func TestFiltersLiveInTheAddress(t *testing.T) {
	f := newFixture(t)
	f.fill(2)
	f.bury(f.letter("a&b c", "card declined"))

	all := f.get(f.list).lists("a&b c", "order-1", "order-0").has(".causes li b", "2", "1")
	all.follow("order * timed out").lists("order-1", "order-0").follow("Remove the filter").lists("a&b c", "order-1", "order-0")
	f.get(f.list+"?key=a%26b+c&error=&since=2h").lists("a&b c").says(http.StatusOK, "--key 'a&b c' --since 20")
	f.get(f.list + "?error=TIMED&contains=order-0").lists("order-0")
	f.get(f.list+"?since=5m").says(http.StatusOK, "Nothing matches")
	f.get(f.list+"?since=soon").says(http.StatusBadRequest, `"soon" is not a time`).has("input[name=since][value=soon]", "")
	f.get(f.list + "?state=lost").says(http.StatusBadRequest)
	f.get(f.list+"?cursor=x").says(http.StatusBadRequest, "cursor is damaged")
}

func TestEachBarLeadsToItsOwnMessages(t *testing.T) {
	f := newFixture(t)
	f.fill(120)
	seen := 0
	for _, bar := range f.get(f.list).doc.Find(".plot a").EachIter() {
		count, _, _ := strings.Cut(bar.Text(), " ")
		seen += f.get(bar.AttrOr("href", "")).says(http.StatusOK, count+" message").doc.Find("td.key").Length()
	}
	if seen != 120 {
		t.Errorf("the bars lead to %d messages, want 120", seen)
	}
}

func TestPagesFollowEachOther(t *testing.T) {
	f := newFixture(t)
	f.fill(52)
	f.get(f.list+"?error=timed").says(http.StatusOK, "52 messages").follow("Older").lists("order-1", "order-0").has("[rel=next]").
		follow("Newest").says(http.StatusOK, "order-51", "Error has timed")
}

func TestASearchThatFindsNothingLeadsToWaitingRetries(t *testing.T) {
	f := newFixture(t)
	f.get(f.list).says(http.StatusOK, "No open dead letters")
	f.Produce(f.route.TierAfter(1).Topic, f.letter("order-7", "timed out"))
	f.get(f.list+"?key=order-7").lists().follow("Search everything").lists("order-7").has("[name=at]").
		follow("order-7").has("h1 .badge", "waiting").has(".heading .actions")
}

func TestAMissingTopicIsNotAnEmptyOne(t *testing.T) {
	f := newFixture(t, func(c *console.Config) { c.Routes[0].Names.DeadLetter = "{topic}.typo" })
	f.get(f.list).says(http.StatusOK, f.route.Topic+".typo does not exist")
}

func TestASearchThatRunsOutOfTimeSaysSo(t *testing.T) {
	f := newFixture(t)
	f.console.SetGlance(time.Nanosecond)
	f.fill(1)
	f.bury(make([]kafka.Message, 1000)...)
	f.get(f.list + "?key=order-0").lists("order-0").has("#partial")

	f.bury(make([]kafka.Message, 40_000)...)
	f.get(f.list+"?key=order-0").says(http.StatusOK, "These counts are partial", "No message listed so far", "Search on").
		follow("Search all of them").lists("order-0").has("#partial")
}
