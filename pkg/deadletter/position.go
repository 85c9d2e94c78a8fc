package deadletter

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Position is where a record is stored.
type Position struct {
	Topic     string `json:"topic"` // "" means the route's plain dead-letter topic
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

// ParsePosition reads "partition:offset" or "topic:partition:offset".
func ParsePosition(text string) (Position, error) {
	parts := strings.Split(strings.TrimSpace(text), ":")
	if len(parts) == 2 {
		parts = slices.Insert(parts, 0, "")
	}
	if len(parts) == 3 {
		partition, badPartition := strconv.ParseUint(parts[1], 10, 31)
		offset, badOffset := strconv.ParseUint(parts[2], 10, 62)
		if badPartition == nil && badOffset == nil {
			return Position{parts[0], int32(partition), int64(offset)}, nil
		}
	}
	return Position{}, invalid("%q is not a position: write partition:offset, as in 2:17, or topic:partition:offset", text)
}

// String returns the form that ParsePosition reads.
func (p Position) String() string {
	return strings.TrimPrefix(fmt.Sprintf("%s:%d:%d", p.Topic, p.Partition, p.Offset), ":")
}

// shard is one partition of one topic.
type shard struct {
	topic     string
	partition int32
}

func offsetsByShard(positions []Position) map[shard]spans {
	offsets := map[shard]spans{}
	for _, p := range positions {
		at := shard{p.Topic, p.Partition}
		offsets[at] = append(offsets[at], span{p.Offset, p.Offset + 1})
	}
	return offsets
}

// ends holds, for each partition, the offset below which to read. A partition
// that it lacks is not read. It is what is inside Page.Next and Preview.AsOf.
type ends map[shard]int64

// token returns URL-safe text, never empty.
func (e ends) token() string {
	byTopic := map[string][]string{}
	for at, offset := range e {
		byTopic[at.topic] = append(byTopic[at.topic], Position{"", at.partition, offset}.String())
	}
	text := []byte("1")
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		slices.Sort(byTopic[topic])
		text = fmt.Appendf(text, " %s,%s", topic, strings.Join(byTopic[topic], ","))
	}
	return base64.RawURLEncoding.EncodeToString(text)
}

func parseEnds(token string) (ends, error) {
	damaged := invalid("the cursor is damaged: start again without it")
	text, err := base64.RawURLEncoding.DecodeString(token)
	fields := strings.Fields(string(text))
	if err != nil || len(fields) == 0 || fields[0] != "1" {
		return nil, damaged
	}
	e := ends{}
	for _, field := range fields[1:] {
		topic, list, _ := strings.Cut(field, ",")
		for item := range strings.SplitSeq(list, ",") {
			p, err := ParsePosition(item)
			if err != nil {
				return nil, damaged
			}
			e[shard{topic, p.Partition}] = p.Offset
		}
	}
	return e, nil
}
