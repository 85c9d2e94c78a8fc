package topology

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// topicConfigSource is DescribeConfigs' source for a value that is set on the topic itself.
const topicConfigSource = 1

// describe returns the named topics that exist or are hidden, with their settings.
func (a *admin) describe(ctx context.Context, names []string) (map[string]Topic, error) {
	topics, err := a.metadata(ctx, slices.Compact(slices.Sorted(slices.Values(names))))
	if err != nil {
		return nil, err
	}
	var request kafka.DescribeConfigsRequest
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		if topics[name].exists() {
			request.Resources = append(request.Resources, kafka.DescribeConfigRequestResource{
				ResourceType: kafka.ResourceTypeTopic, ResourceName: name, ConfigNames: describedSettings(),
			})
		}
	}
	if len(request.Resources) == 0 {
		return topics, nil
	}
	response, err := a.client.DescribeConfigs(ctx, &request)
	if err != nil {
		return nil, err
	}
	for _, resource := range response.Resources {
		if denied(resource.Error) {
			continue
		}
		if resource.Error != nil {
			return nil, fmt.Errorf("reading the settings of topic %s: %w", resource.ResourceName, resource.Error)
		}
		topic := topics[resource.ResourceName]
		topic.Settings = map[string]Setting{}
		for _, entry := range resource.ConfigEntries {
			topic.Settings[entry.ConfigName] = Setting{Value: entry.ConfigValue, Chosen: entry.ConfigSource == topicConfigSource}
		}
		topics[resource.ResourceName] = topic
	}
	return topics, nil
}

// metadata asks a broker about the named topics, or for nil about all that we may see. It never creates one.
func (a *admin) metadata(ctx context.Context, names []string) (map[string]Topic, error) {
	request := &uncached{
		Request:  &metadata.Request{TopicNames: names, IncludeTopicAuthorizedOperations: names != nil},
		clientID: a.transport.ClientID,
	}
	response, err := a.transport.RoundTrip(ctx, a.client.Addr, request)
	if err != nil {
		return nil, err
	}
	topics := map[string]Topic{}
	for _, t := range response.(uncachedResponse).Topics {
		switch code := kafka.Error(t.ErrorCode); {
		case errors.Is(code, kafka.UnknownTopicOrPartition):
		case denied(code):
			topics[t.Name] = Topic{Hidden: true}
		case len(t.Partitions) > 0:
			topics[t.Name] = topicFrom(t)
		case names != nil && t.ErrorCode != 0:
			return nil, fmt.Errorf("describing topic %s: %w", t.Name, code)
		}
	}
	return topics, nil
}

func topicFrom(t metadata.ResponseTopic) Topic {
	topic := Topic{Partitions: len(t.Partitions), Replicas: len(t.Partitions[0].ReplicaNodes)}
	for _, p := range t.Partitions {
		topic.Replicas = min(topic.Replicas, len(p.ReplicaNodes)) // a partition that is being moved lists extra ones
		topic.Leaderless = topic.Leaderless || p.LeaderID < 0
	}
	// A bit for each ACL operation. A broker that does not say sends 0 or a negative number.
	if allowed := t.TopicAuthorizedOperations; allowed > 0 {
		topic.ReadDenied = allowed&(1<<kafka.ACLOperationTypeRead) == 0
		topic.WriteDenied = allowed&(1<<kafka.ACLOperationTypeWrite) == 0
	}
	return topic
}

// uncached takes a metadata request past the Transport's cache, which is seconds old and cannot tell a missing
// topic from one that an ACL hides.
type uncached struct {
	*metadata.Request
	clientID string
	version  int16
}

// uncachedResponse has a type of its own, because the Transport panics on a metadata response to a wrapped request.
type uncachedResponse struct{ *metadata.Response }

func (u *uncached) Prepare(version int16) { u.version = version }

func (*uncached) Required(map[protocol.ApiKey]int16) bool { return true }

func (u *uncached) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	const correlationID = 0 // the Transport has one request in flight on a connection
	response, err := protocol.RoundTrip(conn, u.version, correlationID, u.clientID, u.Request)
	if err != nil {
		return nil, err
	}
	return uncachedResponse{response.(*metadata.Response)}, nil
}
