package config

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/xhit/go-str2duration/v2"
)

// duration is a time.Duration that also takes days and weeks, and never guesses a unit.
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	s := string(text)
	parsed, err := str2duration.ParseDuration(s)
	if err == nil {
		*d = duration(parsed)
		return nil
	}
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		return fmt.Errorf("%s has no unit, so it is ambiguous; write %[1]ss for seconds or %[1]sms for milliseconds", s)
	}
	return fmt.Errorf("%q is not a duration; write it like 500ms, 10s, 5m, 1h30m or 1d", s)
}

// size is a number of bytes, with or without a unit.
type size int

func (n *size) UnmarshalText(text []byte) error {
	s := string(text)
	parsed, err := humanize.ParseBytes(s)
	if err != nil || parsed > math.MaxInt || strings.Contains(s, ",") { // humanize reads 1,5GB as 15GB.
		return fmt.Errorf("%q is not a size; write it like 64MiB or 1.5GB", s)
	}
	*n = size(parsed)
	return nil
}

// statuses is one HTTP failure status, or a class such as 4xx.
type statuses struct{ from, to int }

var statusPattern = regexp.MustCompile(`^[345](\d\d|xx)$`)

func (s *statuses) UnmarshalText(text []byte) error {
	status := strings.ToLower(string(text))
	if !statusPattern.MatchString(status) {
		return fmt.Errorf("%q is not an HTTP failure status; write it like 422 or 4xx", text)
	}
	s.from, _ = strconv.Atoi(strings.ReplaceAll(status, "x", "0"))
	s.to, _ = strconv.Atoi(strings.ReplaceAll(status, "x", "9"))
	return nil
}

// isText reports whether t reads itself from a single value.
func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// fromText is the decode hook. Every value reaches it as the text that the user wrote, whether in the file, a
// variable or a flag, so that all three follow the same rules and YAML never turns the group 007 into 7.
func fromText(_, to reflect.Type, data any) (any, error) {
	s, ok := data.(string)
	if !ok {
		return data, nil
	}
	if isText(to) {
		value := reflect.New(to)
		err := value.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(s))
		return value.Elem().Interface(), err
	}
	switch to.Kind() {
	case reflect.Slice:
		return splitList(s), nil
	case reflect.Bool:
		return parseBool(s)
	case reflect.Int:
		n, err := strconv.Atoi(s)
		if err != nil {
			return nil, fmt.Errorf("%q is not a whole number; write digits only", s)
		}
		return n, nil
	case reflect.Float64:
		f, err := strconv.ParseFloat(s, 64)
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return nil, fmt.Errorf("%q is not a number; write it like 0.2", s)
		}
		return f, nil
	default:
		return s, nil
	}
}

func splitList(s string) []string {
	items := []string{}
	for item := range strings.SplitSeq(s, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func parseBool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("must be true or false")
}
