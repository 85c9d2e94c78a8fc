package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestAReplayActsOnWhatWasPreviewedAndOnlyOnce(t *testing.T) {
	f := newFixture(t)
	f.fill(7)
	f.bury(f.letter("declined", "card declined"))
	preview := f.get(f.list+"?error=timed").follow("Replay all matching").says(http.StatusOK, "Replay 7 dead letters?", "5 of 7", "--error timed --all")
	if sent := f.replayed(); len(sent) > 0 {
		t.Fatalf("the preview sent %d", len(sent))
	}
	f.bury(f.letter("late", "order 9 timed out"))

	preview.submit("note", "gateway is back").ends("Replayed 7 dead letters", "gateway is back").follow("Open dead letters").lists("late", "declined")
	f.get(f.list+"/at/0:0").says(http.StatusOK, "replayed by ana: gateway is back")

	again := f.get(f.list+"/at/0:0").follow("Replay anyway").says(http.StatusOK, "already replayed")
	again.submit().ends("Replayed 1 dead letter")
	again.submit().ends("Replayed 1 dead letter")
	if sent := f.replayed(); len(sent) != 8 {
		t.Errorf("%d were sent, want 8", len(sent))
	}
}

func TestDismissingASelection(t *testing.T) {
	f := newFixture(t)
	f.fill(3)
	f.get(f.list+"/dismiss?at=0:0&at=0:2").submit("note", "refunded").ends("Dismissed 2 dead letters")
	f.get(f.list).lists("order-1").follow("Dismissed").lists("order-2", "order-0").has("[name=at]")
	f.get(f.list+"/replay?at=0:0").says(http.StatusOK, "Nothing to replay")
	f.get(f.list+"/replay?at=0:0&at=0:1").says(http.StatusOK, "Replay 1 dead letter?", "Left out")
	if sent := f.replayed(); len(sent) > 0 {
		t.Errorf("%d were sent", len(sent))
	}
}

func TestAMistakenFormChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.fill(2)
	f.get(f.list+"/replay?error=timed").says(http.StatusBadRequest, "Nothing is selected")
	f.post(f.list+"/replay", url.Values{"all": {"1"}}).says(http.StatusBadRequest, "from its preview")
	all, one := f.get(f.list+"/replay?all=1"), f.get(f.list+"/replay?at=0:0")
	all.submit("rate", "fast").says(http.StatusBadRequest, "not a number")
	all.submit("rate", "-1").says(http.StatusBadRequest)
	all.submit("value", "{}").says(http.StatusBadRequest)
	all.submit("note", strings.Repeat("n", 2000)).ends("Replay failed after 0 dead letters", "shorten it")
	one.submit("value", `{"order":`).says(http.StatusBadRequest, "your correction is not")
	one.submit("value", strings.Repeat(" ", 2<<20)).says(http.StatusBadRequest, "1 MiB")
	f.get(f.list).lists("order-1", "order-0")
}

func TestAValueChangesOnlyIfItIsCorrected(t *testing.T) {
	f := newFixture(t)
	untouched := [][]byte{[]byte("\ntwo\nlines \n"), []byte("CRLF\r\n"), []byte("lone\r"), {0xff, 0}, nil, {}}
	for _, value := range append(untouched, []byte(`{"amount":-5}`)) {
		m := f.letter("k", "failed")
		m.Value = value
		f.bury(m)
	}
	for _, offset := range "012345" {
		f.get(f.list + "/replay?at=0:" + string(offset)).submit().ends("Replayed 1")
	}
	f.get(f.list+"/replay?at=0:6").submit("value", "{\r\n\"amount\":5}").ends("Replayed 1")
	f.get(f.list+"/at/0:6").says(http.StatusOK, "with a corrected value")

	sent := f.replayed()
	for i, want := range append(untouched, []byte("{\n\"amount\":5}")) {
		if got := sent[i].Value; string(got) != string(want) || (got == nil) != (want == nil) {
			t.Errorf("value %d is %q, want %q", i, got, want)
		}
	}
}
