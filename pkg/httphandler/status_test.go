package httphandler

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestEachStatusHasItsOutcome(t *testing.T) {
	t.Parallel()
	h := handlerFor(t, Config{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			t.Error("a redirect was followed")
		}
		body, _ := io.ReadAll(r.Body)
		code, _ := strconv.Atoi(string(body))
		w.Header().Set("Location", "/moved")
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(code)
	}).URL})
	later := func(err error) error { return retry.After(7*time.Second, err) }
	for _, c := range []struct {
		outcome func(error) error
		codes   []int
	}{
		{func(error) error { return nil }, []int{200, 201, 202, 204, 299}},
		{later, []int{404, 408, 409, 429, 500, 501, 504, 599}},
		{retry.Permanent, []int{400, 402, 410, 413, 422, 431, 499}},
		{func(err error) error { return retry.Down(later(err)) }, []int{301, 302, 304, 307, 308, 401, 403, 405, 407, 415, 502, 503}},
	} {
		for _, code := range c.codes {
			err := h(t.Context(), message(strconv.Itoa(code)))
			status, _ := errors.AsType[*StatusError](err)
			if !reflect.DeepEqual(err, c.outcome(status)) || err != nil && (!Status(code)(err) || Status(code+1)(err)) {
				t.Errorf("%d gave %#v", code, err)
			}
		}
	}
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	at := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	for value, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "NaN": 0, "0": 0, "120": 2 * time.Minute, "1.5": 1500 * time.Millisecond,
		"86400": time.Hour, "99999999999999999999999": time.Hour,
		at(time.Minute): time.Minute, at(-time.Minute): 0, at(48 * time.Hour): time.Hour,
	} {
		if got := retryAfter(http.Header{"Retry-After": {value}}, now); got != want {
			t.Errorf("%q gave %v, want %v", value, got, want)
		}
	}
	slowClock := http.Header{"Date": {at(-time.Hour)}, "Retry-After": {at(-59 * time.Minute)}}
	if got := retryAfter(slowClock, now); got != time.Minute {
		t.Errorf("an endpoint with a slow clock gave %v", got)
	}
}

func TestTheBodyIsInTheDetailOnlyAndWithoutOurCredentials(t *testing.T) {
	t.Parallel()
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		w.WriteHeader(http.StatusUnprocessableEntity)
		fmt.Fprintln(w, "card=4242 \xff", r.URL, password, r.Header.Get("Authorization"))
		for range 1000 {
			fmt.Fprint(w, r.Header.Get("X-Key"))
		}
	})
	err := handlerFor(t, Config{
		URL:     strings.Replace(server.URL, "//", "//ann:hunter2@", 1) + "/orders?k=hunter3",
		Headers: map[string]string{"X-Key": "hunter4-long-key"},
	})(t.Context(), message("x"))

	if want := "POST " + server.URL + ": 422 Unprocessable Entity"; err == nil || err.Error() != want {
		t.Fatalf("got %v, want %s", err, want)
	}
	if d := detailOf(err); !strings.HasPrefix(d, "card=4242 ? /orders") || len(d) > maxExcerpt || strings.Contains(d, "h") || strings.Contains(d, "YW5u") {
		t.Errorf("detail is %q", d)
	}
}
