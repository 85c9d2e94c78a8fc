package idempotent_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/segmentio/kafka-go"

	"github.com/reprise-kafka/reprise/pkg/idempotent"
	"github.com/reprise-kafka/reprise/pkg/retry"
)

func TestJSONField(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		`{"meta": {"id": "a"}}`:              "a",
		"{\"meta\": {\"id\" :\r\n 7 }}\n":    "7",
		`{"meta": {"id": "\u0061 "}}`:        "a ",
		`{"meta": {"id": 9007199254740993}}`: "9007199254740993",
		`{"meta": {"id": -1e400}}`:           "-1e400",
		`{"meta": {"id": "a", "ID": "b"}}`:   "a",
		`{"meta": {"id": "\ud800"}}`:         "\xff" + `"\ud800"`,
		"{\"meta\": {\"id\": \"caf\xe9\"}}":  "\xff\"caf\xe9\"",
		`{"meta": {"id": ""}}`:               "",
		`{"meta": {"id": null}}`:             "",
		`{"meta": {"id": true}}`:             "",
		`{"meta": {"id": {}}}`:               "",
		`{"meta": {"ID": "a"}}`:              "",
		`{"meta": null}`:                     "",
		`{"meta": "secret"}`:                 "",
		`{"meta": {"id": "a"}} secret`:       "",
		`[{"meta": {"id": "a"}}]`:            "",
		``:                                   "",
	} {
		got, err := idempotent.JSONField("meta", "id")(message("", value))
		wantEqual(t, value, got, want)
		if want != "" {
			wantError(t, err, nil)
		} else if wantError(t, err, idempotent.ErrNoID); !retry.IsPermanent(err) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want a permanent error without the payload", value, err)
		}
	}
}

func FuzzJSONField(f *testing.F) {
	f.Add(`{"id": 1}`)
	f.Add(`{"id": "\ud800"}`)
	f.Fuzz(func(t *testing.T, text string) {
		field := idempotent.JSONField("id")
		if id, err := field(message("", text)); (id == "") != (err != nil) {
			t.Errorf("got %q and %v", id, err)
		}
		if !strings.ContainsRune(text, utf8.RuneError) {
			encoded, err := json.Marshal(map[string]string{"id": text})
			must(t, err)
			id, _ := field(message("", string(encoded)))
			wantEqual(t, "ID", id, text)
		}
	})
}

func TestMissingIDIsPermanent(t *testing.T) {
	t.Parallel()
	for cause, id := range map[string]idempotent.IDFunc{
		`header "event-id"`: idempotent.Header("event-id"),
		`header "other"`:    idempotent.Header("other"),
		"Config.ID":         func(*retry.Message) (string, error) { return "", nil },
	} {
		err := memory(t, 1, idempotent.Config{ID: id}).Lease(unexpected(t))(t.Context(), message("", "a"))
		wantError(t, err, idempotent.ErrNoID)
		wantText(t, err, cause)
		wantEqual(t, "permanent", retry.IsPermanent(err), true)
	}
}

func TestDefaultIDIsTheRecord(t *testing.T) {
	t.Parallel()
	store, err := idempotent.NewMemory(10, idempotent.Config{})
	must(t, err)
	s := leased(store.Lease, store.LeaseBatch)
	for _, offset := range []int64{0, 0, 1} {
		must(t, s.one(s.effect)(t.Context(), retry.NewMessage(kafka.Message{Topic: "payments", Offset: offset, Value: []byte("same")})))
	}
	wantEqual(t, "effects", s.effects(), []string{"same", "same"})
}
