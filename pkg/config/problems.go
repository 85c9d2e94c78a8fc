package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reprise-kafka/reprise/topology"
)

const maxProblems = 50

type problem struct {
	source string // the file, a variable or a flag
	line   int    // 0: none
	path   string // such as routes[0].delays[1]; "" is the whole source
	text   string
}

func (p problem) Error() string {
	where := p.source
	if p.line > 0 {
		where += fmt.Sprintf(":%d", p.line)
	}
	if p.path != "" {
		where += ": " + p.path
	}
	return where + ": " + p.text
}

// report notes a problem with the setting at path, and places it where the user set it, or else its parent.
func (l *loader) report(path, format string, args ...any) {
	p := problem{source: l.path, path: path, text: fmt.Sprintf(format, args...)}
	for at := path; at != ""; at = at[:max(strings.LastIndexAny(at, ".["), 0)] {
		if source, ok := l.overrides[at]; ok {
			p.source, p.line = source, 0
			break
		}
		p.line = cmp.Or(p.line, l.lines[at])
	}
	l.problems = append(l.problems, p)
}

func (l *loader) reportAt(n *yaml.Node, path, format string, args ...any) {
	l.problems = append(l.problems, problem{l.path, n.Line, path, fmt.Sprintf(format, args...)})
}

// goName finds a Go field in the library's messages: one with its struct, or one that no English word looks like.
var goName = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\b(?:(?:Route|Cluster|Config|Batch)(?:\.[A-Z]\w*)+|(?:[A-Z][a-z]+){2,}(?:ID)?|InstanceID|URL|Concurrency|Order|Stages|Timeout|Drain|Breaker|Strict|Attempts)\b`)

// reportFields notes the library's own validation errors, in the file's words.
func (l *loader) reportFields(path string, err error) {
	for _, err := range flatten(err) {
		field, ok := errors.AsType[*topology.FieldError](err)
		if !ok {
			l.report(path, "%v", err)
			continue
		}
		l.report(join(path, keyFor(field.Field)), "%s", goName.ReplaceAllStringFunc(field.Problem, func(name string) string {
			if name[0] == '"' { // the user's own text
				return name
			}
			return keyFor(name)
		}))
	}
}

var wordBoundary = regexp.MustCompile(`([a-z])([A-Z])`)

// keyFor turns a Go name into the file's: Route.InPlace[1] into in_place[1].
func keyFor(name string) string {
	if header, ok := strings.CutPrefix(name, "Headers."); ok {
		return "headers." + header
	}
	for _, prefix := range []string{"Config.", "Cluster.", "Route."} {
		name = strings.TrimPrefix(name, prefix)
	}
	name = strings.NewReplacer("DeadLetterRules", "DeadLetters").Replace(name)
	return strings.ToLower(wordBoundary.ReplaceAllString(name, "${1}_$2"))
}

// flatten returns the errors that err joins, however deeply.
func flatten(err error) []error {
	var joined interface{ Unwrap() []error }
	if err == nil {
		return nil
	}
	if !errors.As(err, &joined) {
		return []error{err}
	}
	var all []error
	for _, err := range joined.Unwrap() {
		all = append(all, flatten(err)...)
	}
	return all
}

// err returns the problems so far, one a line, in the file's order.
func (l *loader) err() error {
	slices.SortStableFunc(l.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for i, p := range l.problems {
		if i == maxProblems {
			errs = append(errs, fmt.Errorf("and %d more", len(l.problems)-i))
			break
		}
		errs = append(errs, p)
	}
	return errors.Join(errs...)
}
