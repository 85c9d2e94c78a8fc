package topology_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/reprise-kafka/reprise/topology"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func fails(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	mentions(t, err.Error(), parts...)
}

// fields lists the fields that a validation error blames.
func fields(t *testing.T, err error) string {
	t.Helper()
	var joined interface{ Unwrap() []error }
	if !errors.As(err, &joined) {
		return ""
	}
	var names []string
	for _, e := range joined.Unwrap() {
		field, ok := errors.AsType[*topology.FieldError](e)
		if !ok {
			t.Fatalf("%v is not a FieldError", e)
		}
		names = append(names, field.Field)
	}
	return strings.Join(names, " ")
}

func topicsOf(stages []topology.Stage) string {
	names := make([]string, len(stages))
	for i, stage := range stages {
		names[i] = stage.Topic
	}
	return strings.Join(names, " ")
}

func orders() topology.Route { return topology.Route{Topic: "orders", Group: "billing"} }
