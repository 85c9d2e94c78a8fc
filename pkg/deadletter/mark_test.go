package deadletter

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/reprise-kafka/reprise/pkg/internal/batch"
)

// Marks outlive releases: a change that breaks this test would reopen resolved dead letters.
func TestMarkFormat(t *testing.T) {
	record := batch.Record{Offset: 19, Time: 1700000003351, Key: []byte("order-1001")}
	record.Headers.Add("a", []byte{})
	m := &storedMark{
		Version: 1,
		Mark:    Mark{Action: Replayed, By: "ana@laptop", At: time.Date(2023, 11, 15, 9, 0, 0, 0, time.UTC), Note: "gateway is back", Corrected: true},
		Groups:  []string{"billing", "invoicing"}, Topic: "order-placed.DLT", Partition: 2, Ranges: spans{{0, 12}, {17, 20}},
		Count: 9, Log: "QK5ZP7W2XHN4T6RJ3BDMYCVF2A", Last: anchorOf(record).fingerprint,
	}
	golden, err := os.ReadFile("testdata/mark-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := json.Marshal(m); !bytes.Equal(got, bytes.TrimSpace(golden)) {
		t.Errorf("wrote %s", got)
	}
	if got := parseMark(golden); !reflect.DeepEqual(got, m) {
		t.Errorf("read %+v", got)
	}
	if got := string(m.key("NONCE")); got != "order-placed.DLT:2:0/billing/NONCE" {
		t.Errorf("key %s", got)
	}
}

func TestDamagedMarksAreIgnored(t *testing.T) {
	for _, value := range []string{
		``, `null`, `[]`, `{"v":1}`,
		`{"action":"replayed","groups":["g"],"ranges":[[0,1]]}`,
		`{"v":1,"action":"open","groups":["g"],"ranges":[[0,1]]}`,
		`{"v":1,"action":"replayed","groups":[],"ranges":[[0,1]]}`,
		`{"v":1,"action":"replayed","groups":["g"],"ranges":[[-1,1]]}`,
		`{"v":1,"action":"replayed","groups":["g"],"ranges":[[5,9],[0,1]]}`,
	} {
		if m := parseMark([]byte(value)); m != nil {
			t.Errorf("%s: got %+v", value, m)
		}
	}
}

func FuzzParseMark(f *testing.F) {
	f.Add([]byte(`{"v":1,"action":"dismissed","groups":["g"],"ranges":[[0,1],[4,9]],"later":true}`))
	f.Fuzz(func(t *testing.T, value []byte) {
		if m := parseMark(value); m != nil && m.Version == markVersion && (m.bounds().size() == 0 || m.anchor().offset < 0 || len(m.key("")) == 0) {
			t.Errorf("accepted %+v", m)
		}
	})
}
