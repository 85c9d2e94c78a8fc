package config

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/agnivade/levenshtein"
)

const keyTag = "key"

// isSection reports whether t is a group of keys rather than a value.
func isSection(t reflect.Type) bool { return t.Kind() == reflect.Struct && !isText(t) }

func keysOf(section reflect.Type) []string {
	var keys []string
	for field := range section.Fields() {
		keys = append(keys, field.Tag.Get(keyTag))
	}
	return keys
}

func fieldOf(section reflect.Type, key string) (reflect.StructField, bool) {
	for field := range section.Fields() {
		if field.Tag.Get(keyTag) == key {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

// leavesOf returns the dotted keys under section that one line of text can set.
func leavesOf(section reflect.Type) []string {
	var leaves []string
	for field := range section.Fields() {
		key := field.Tag.Get(keyTag)
		switch t := field.Type; {
		case isSection(t):
			for _, leaf := range leavesOf(t) {
				leaves = append(leaves, join(key, leaf))
			}
		case t.Kind() == reflect.Map, t.Kind() == reflect.Slice && isSection(t.Elem()):
		default:
			leaves = append(leaves, key)
		}
	}
	return leaves
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// unknownKey explains a key that section lacks, with the likeliest way out.
func unknownKey(section reflect.Type, key string) string {
	if end := strings.IndexAny(key, ":= "); end >= 0 { // What follows may be a secret.
		return fmt.Sprintf("write %q, with a colon and an ordinary space before the value", key[:end]+": value")
	}
	problem := fmt.Sprintf("unknown key %q; ", key)
	keys := keysOf(section)
	if home := homeOf(section, key); home != "" {
		return problem + "it belongs " + home
	}
	if meant := meantKey(key, keys); meant != "" {
		return problem + fmt.Sprintf("did you mean %q?", meant)
	}
	return problem + "the keys here are " + strings.Join(keys, ", ")
}

// homeOf says where a key that is spelled right but indented wrong should go.
func homeOf(section reflect.Type, key string) string {
	for field := range section.Fields() {
		if isSection(field.Type) {
			if _, ok := fieldOf(field.Type, key); ok {
				return "under " + field.Tag.Get(keyTag)
			}
		}
	}
	if _, ok := fieldOf(reflect.TypeFor[routeSettings](), key); ok {
		return "in a route, level with topic"
	}
	if _, ok := fieldOf(reflect.TypeFor[file](), key); ok {
		return "at the top level"
	}
	return ""
}

// meantKey returns the one of keys that key misspells, or that other Kafka clients know as key.
func meantKey(key string, keys []string) string {
	plain := strings.NewReplacer("_", "", "-", "", ".", "").Replace(strings.ToLower(key))
	synonym := map[string]string{
		"bootstrapservers": "brokers", "groupid": "group", "consumergroup": "group", "retries": "attempts",
		"maxretries": "attempts", "maxattempts": "attempts", "backoff": "delays", "autooffsetreset": "start",
		"workers": "concurrency", "ssl": "tls", "user": "username", "endpoint": "url", "statuses": "when",
		"dlt": "dead_letters", "dlq": "dead_letters", "metrics": "telemetry", "memory": "memory_bytes",
	}[plain]
	for _, k := range keys {
		if k == synonym || strings.ReplaceAll(k, "_", "") == plain {
			return k
		}
	}
	return closest(strings.ToLower(key), keys, max(2, len(key)/3))
}

// closest returns the candidate that the fewest edits turn s into, or "" if it takes more than limit.
func closest(s string, candidates []string, limit int) string {
	var best string
	for _, candidate := range candidates {
		if len(s) > 2*len(candidate)+2 {
			continue
		}
		if edits := levenshtein.ComputeDistance(s, candidate); edits <= limit {
			best, limit = candidate, edits-1
		}
	}
	return best
}
