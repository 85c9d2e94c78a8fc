//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
)

// readResults reads a saved standard error, and passes over its lines of prose.
func readResults(path string) ([]result, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var results []result
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !bytes.Contains(line, []byte(`"workload"`)) {
			continue
		}
		var r result
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, i+1, err)
		}
		results = append(results, r)
	}
	if len(results) == 0 {
		return nil, fmt.Errorf("%s holds no results; save them with 2>FILE", path)
	}
	return results, nil
}

// groupBy keeps the order in which the keys first appear.
func groupBy[S ~[]E, E any](items S, key func(E) string) (groups []S) {
	for _, item := range items {
		i := slices.IndexFunc(groups, func(group S) bool { return key(group[0]) == key(item) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// newSeries sorts results by workload, and then by contender.
func newSeries(results series) (all []series) {
	for _, ofWorkload := range groupBy(results, func(r result) string { return r.Workload }) {
		all = append(all, groupBy(ofWorkload, func(r result) string { return r.Contender })...)
	}
	return all
}
