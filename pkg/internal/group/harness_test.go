package group_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-kafka/reprise/pkg/internal/group"
	"github.com/reprise-kafka/reprise/pkg/internal/wire"
	"github.com/reprise-kafka/reprise/pkg/retrytest"
	"github.com/reprise-kafka/reprise/topology"
)

const patience = 45 * time.Second

// scene is one group on one cluster. It fails the test if a partition ever has two owners.
type scene struct {
	t            testing.TB
	cluster      topology.Cluster
	broker       *retrytest.Broker // nil in a faulty scene
	fake         *kfake.Cluster    // only in a faulty scene
	client       *kgo.Client
	admin        *kadm.Client
	group, topic string
	twins        bool // members share an instance ID, and so may overlap

	mu     sync.Mutex
	owners []*owner
}

func newScene(t testing.TB, partitions int) *scene {
	t.Helper()
	b := retrytest.NewBroker(t)
	return (&scene{t: t, cluster: b.Cluster(), broker: b, group: b.Unique("billing"), topic: b.Topic("orders", partitions)}).open()
}

// newFaultyScene always runs on kfake, whose answers a test can script.
func newFaultyScene(t testing.TB, partitions int32, opts ...kfake.Opt) *scene {
	t.Helper()
	fake, err := kfake.NewCluster(append(opts, kfake.SeedTopics(partitions, "orders"), kfake.GroupMinSessionTimeout(time.Millisecond))...)
	check(t, err)
	t.Cleanup(fake.Close)
	return (&scene{t: t, cluster: topology.Cluster{Brokers: fake.ListenAddrs()}, fake: fake, group: "billing", topic: "orders"}).open()
}

func (s *scene) open() *scene {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.cluster.Brokers...), kgo.MetadataMinAge(10*time.Millisecond), kgo.DisableClientMetrics())
	check(s.t, err)
	s.t.Cleanup(client.Close)
	s.client, s.admin = client, kadm.NewClient(client)
	return s
}

// shortSession is the shortest that the broker allows and a loaded machine can keep.
func shortSession(cfg *group.Config) {
	cfg.SessionTimeout = 1500 * time.Millisecond
	if os.Getenv(retrytest.BrokersEnv) != "" {
		cfg.SessionTimeout = 6 * time.Second
	}
}

// owner is any client's part in the scene.
type owner struct {
	scene *scene
	topic string
	ours  bool
	owned map[int32]bool
	stop  func()

	refused atomic.Bool // a join of kafka-go's has failed
}

func (s *scene) newOwner(topic string, ours bool) *owner {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := &owner{scene: s, topic: topic, ours: ours, owned: map[int32]bool{}}
	s.owners = append(s.owners, o)
	return o
}

func (o *owner) take(partitions []int32) {
	o.scene.mu.Lock()
	defer o.scene.mu.Unlock()
	for _, p := range partitions {
		for _, other := range o.scene.owners {
			// Two franz-go members do overlap when their group turns eager.
			if other.topic == o.topic && other.owned[p] && (o.ours || other.ours) && !o.scene.twins {
				o.scene.t.Errorf("%s-%d has two owners", o.topic, p)
			}
		}
		o.owned[p] = true
	}
}

func (o *owner) give(partitions []int32) {
	o.scene.mu.Lock()
	defer o.scene.mu.Unlock()
	for _, p := range partitions {
		delete(o.owned, p)
	}
}

func (o *owner) partitions() []int32 {
	o.scene.mu.Lock()
	defer o.scene.mu.Unlock()
	return slices.Sorted(maps.Keys(o.owned))
}

func (s *scene) await(what string, happened func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

type holder interface{ partitions() []int32 }

func (s *scene) awaitShares(each int, holders ...holder) {
	s.t.Helper()
	s.await(fmt.Sprintf("%d members with %d partitions each", len(holders), each), func() bool {
		return !slices.ContainsFunc(holders, func(h holder) bool { return len(h.partitions()) != each })
	})
}

func (s *scene) describe() kadm.DescribedGroup {
	s.t.Helper()
	groups, err := s.admin.DescribeGroups(s.t.Context(), s.group)
	check(s.t, err)
	return groups[s.group]
}

func (s *scene) awaitProtocol(protocol string) {
	s.t.Helper()
	s.await("a stable group under "+protocol, func() bool {
		g := s.describe()
		return g.State == "Stable" && g.Protocol == protocol
	})
}

func (s *scene) committed() map[int32]kadm.OffsetResponse {
	s.t.Helper()
	offsets, err := s.admin.FetchOffsets(s.t.Context(), s.group)
	check(s.t, err)
	return offsets[s.topic]
}

func (s *scene) wantCommitted(offset int64, partitions ...int32) {
	s.t.Helper()
	committed := s.committed()
	for _, p := range partitions {
		if got := committed[p].At; got != offset {
			s.t.Errorf("partition %d is committed at %d, want %d", p, got, offset)
		}
	}
}

// count observes requests of one kind.
func (s *scene) count(key kmsg.Key) *atomic.Int32 {
	var n atomic.Int32
	s.fake.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		n.Add(1)
		return nil, nil, false
	})
	return &n
}

// hold delays requests of one kind until release is called.
func (s *scene) hold(key kmsg.Key) (arrived *atomic.Int32, release func()) {
	arrived, released := new(atomic.Int32), make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	s.t.Cleanup(release)
	s.fake.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		arrived.Add(1)
		select {
		case <-released:
		default:
			s.fake.SleepControl(func() { <-released })
		}
		return nil, nil, false
	})
	return arrived, release
}

// failSync answers the next SyncGroup with code.
func (s *scene) failSync(code kafka.Error) {
	s.fake.ControlKey(kmsg.SyncGroup.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		return &kmsg.SyncGroupResponse{Version: req.GetVersion(), ErrorCode: int16(code)}, nil, true
	})
}

// evict removes every member, as an operator can.
func (s *scene) evict() {
	s.t.Helper()
	req := kmsg.NewPtrLeaveGroupRequest()
	req.Group = s.group
	for _, m := range s.describe().Members {
		req.Members = append(req.Members, kmsg.LeaveGroupRequestMember{MemberID: m.MemberID})
	}
	_, err := req.RequestWith(s.t.Context(), s.client)
	check(s.t, err)
}

func at(offset int64, partitions ...int32) map[int32]wire.Commit {
	offsets := map[int32]wire.Commit{}
	for _, p := range partitions {
		offsets[p] = wire.Commit{Offset: offset}
	}
	return offsets
}

func onTopic(topic string) func(*group.Config) { return func(cfg *group.Config) { cfg.Topic = topic } }

func asInstance(id string) func(*group.Config) {
	return func(cfg *group.Config) { cfg.InstanceID = id }
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
