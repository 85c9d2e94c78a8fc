package group

import (
	"encoding/hex"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	sampleSubscription = subscription{topics: []string{"t"}, claims: partitionsByTopic{"t": {2}}, generation: 7, ours: true, count: 3, narrow: true}
	sampleAssignment   = assignment{partitions: partitionsByTopic{"t": {2}}, note: &note{count: 3, rejoin: true, trusted: "m"}}
)

// Members of different releases read these bytes during a rolling upgrade.
func TestGoldenBytes(t *testing.T) {
	t.Parallel()
	const (
		topics = "00000001" + "000174"
		claims = topics + "00000001" + "00000002"
		signed = "7265707269736531"
		user   = "00000020" + "00000007" + signed + "00000003" + "01" + claims
	)
	for want, got := range map[string][]byte{
		"0000" + topics + user:                                               sampleSubscription.encode(protocolRange),
		"0002" + topics + user + claims + "00000007":                         sampleSubscription.encode(protocolCooperative),
		"0000" + claims + "00000010" + signed + "00000003" + "01" + "00016d": sampleAssignment.encode(),
	} {
		if hex.EncodeToString(got) != want {
			t.Errorf("got  %x\nwant %s", got, want)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{protocolCooperative, protocolRange} {
		if got, err := decodeSubscription(sampleSubscription.encode(protocol)); err != nil || !reflect.DeepEqual(got, sampleSubscription) {
			t.Errorf("%s: got %+v, %v", protocol, got, err)
		}
	}
	if got, err := decodeAssignment(sampleAssignment.encode()); err != nil || !reflect.DeepEqual(got, sampleAssignment) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnotherClientReadsOurSubscription(t *testing.T) {
	t.Parallel()
	var got kmsg.ConsumerMemberMetadata
	if err := got.ReadFrom(sampleSubscription.encode(protocolCooperative)); err != nil {
		t.Fatal(err)
	}
	if got.Generation != 7 || !slices.Equal(got.Topics, []string{"t"}) || !slices.Equal(got.OwnedPartitions[0].Partitions, []int32{2}) {
		t.Errorf("got %+v", got)
	}
}

func foreignSubscription(version int16, userData []byte) []byte {
	return (&kmsg.ConsumerMemberMetadata{
		Version: version, Topics: []string{"t"}, UserData: userData, Generation: 7, Rack: new("rack"),
		OwnedPartitions: []kmsg.ConsumerMemberMetadataOwnedPartition{{Topic: "t", Partitions: []int32{2}}},
	}).AppendTo(nil)
}

func TestWeReadOtherClientsSubscriptions(t *testing.T) {
	t.Parallel()
	claims := partitionsByTopic{"t": {2}}
	tests := []struct {
		name       string
		data       []byte
		claims     partitionsByTopic
		generation int32
	}{
		{"version 0", foreignSubscription(0, nil), nil, noGeneration},
		{"kafka-go's short version 1", append([]byte{0, 1}, foreignSubscription(0, nil)[2:]...), nil, noGeneration},
		{"Java's generation in the user data", foreignSubscription(1, []byte{0, 0, 0, 5}), claims, 5},
		{"unknown user data", foreignSubscription(2, []byte("something else entirely")), claims, 7},
		{"version 3", foreignSubscription(3, nil), claims, 7},
		{"a future version", append(foreignSubscription(9, nil), "new fields"...), claims, 7},
	}
	for _, tt := range tests {
		want := subscription{topics: []string{"t"}, claims: tt.claims, generation: tt.generation}
		if got, err := decodeSubscription(tt.data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", tt.name, got, err, want)
		}
	}
}

func TestTruncatedDataIsAnError(t *testing.T) {
	t.Parallel()
	sub, a := sampleSubscription.encode(protocolRange), sampleAssignment.encode()
	for n := range sub {
		if got, err := decodeSubscription(sub[:n]); err == nil {
			t.Errorf("%d bytes of a subscription gave %+v", n, got)
		}
	}
	for n := 1; n < len(a); n++ {
		if got, err := decodeAssignment(a[:n]); err == nil {
			t.Errorf("%d bytes of an assignment gave %+v", n, got)
		}
	}
}

// Whatever one member sends, the leader gives the other a readable assignment.
func FuzzSubscription(f *testing.F) {
	f.Add(sampleSubscription.encode(protocolCooperative))
	f.Add(sampleSubscription.encode(protocolRange))
	f.Add(foreignSubscription(3, []byte{0, 0, 0, 5}))
	f.Add([]byte{0, 0, 0x7f, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		sub, _ := decodeSubscription(data)
		members := []candidate{{id: "a", subscription: sub}, claimant("b", 1)}
		for _, protocol := range []string{protocolCooperative, protocolRange} {
			got, err := decodeAssignment(assign(protocol, members, map[string]int32{"t": 4})[1].encode())
			if err != nil || len(without(got.partitions["t"], []int32{0, 1, 2, 3})) > 0 {
				t.Fatalf("got %+v, %v", got, err)
			}
		}
	})
}

func FuzzAssignment(f *testing.F) {
	f.Add(sampleAssignment.encode())
	f.Add([]byte{0, 0, 0x7f, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := decodeAssignment(data)
		if err != nil || len(data) == 0 {
			return
		}
		if second, err := decodeAssignment(first.encode()); err != nil || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
