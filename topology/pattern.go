package topology

import (
	"regexp"
	"slices"
	"strings"
)

const separators = "-._"

// The placeholders, as written in a pattern.
const (
	phTopic      = "{topic}"
	phGroup      = "{group}"
	phIndex      = "{index}"
	phMillis     = "{ms}"
	phMillisOpt  = "{ms?}"
	phRepeat     = "{repeat}"
	phDeadLetter = "{name}"
)

// A pattern is a parsed field of Names.
type pattern []segment

// A segment is fixed text, then an optional placeholder with the separator that was written before it.
type segment struct{ text, separator, placeholder string }

// values maps placeholders to their text. One that is absent has no value.
type values map[string]string

// parsePattern accepts any text. Stray braces stay in the fixed text, where they make an illegal topic name.
func parsePattern(s string) pattern {
	var p pattern
	for {
		text, rest, _ := strings.Cut(s, "{")
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			return append(p, segment{text: s})
		}
		seg := segment{text: text, placeholder: "{" + name + "}"}
		if last := len(text) - 1; last >= 0 && strings.Contains(separators, text[last:]) {
			seg.text, seg.separator = text[:last], text[last:]
		}
		p, s = append(p, seg), after
	}
}

func (p pattern) has(placeholder string) bool {
	return slices.ContainsFunc(p, func(s segment) bool { return s.placeholder == placeholder })
}

func (p pattern) expand(v values) string {
	var b strings.Builder
	for _, s := range p {
		b.WriteString(s.text)
		if value := v[s.placeholder]; value != "" {
			b.WriteString(s.separator)
			b.WriteString(value)
		}
	}
	return b.String()
}

// groupSuffix is what follows the route's group in a stage's group: the name without topic and group, as in Spring.
func (p pattern) groupSuffix(v values) string {
	rest := values{}
	for placeholder, value := range v {
		if placeholder != phTopic && placeholder != phGroup {
			rest[placeholder] = value
		}
	}
	suffix := p.expand(rest)
	if suffix != "" && !strings.Contains(separators, suffix[:1]) {
		return "-" + suffix
	}
	return suffix
}

// matcher returns the inverse of expand for one topic and group. It yields nil for a name that the pattern cannot
// produce. The pattern must have passed validation.
func (p pattern) matcher(topic, group string) func(name string) values {
	const number = `(0|[1-9][0-9]{0,9})`
	var expr strings.Builder
	var captured []string
	for _, s := range p {
		expr.WriteString(regexp.QuoteMeta(s.text))
		separator := regexp.QuoteMeta(s.separator)
		switch s.placeholder {
		case phTopic:
			expr.WriteString(separator + "(" + regexp.QuoteMeta(topic) + ")")
		case phGroup:
			expr.WriteString(separator + "(" + regexp.QuoteMeta(group) + ")")
		case phIndex, phMillis:
			expr.WriteString(separator + number)
		case phMillisOpt, phRepeat:
			expr.WriteString("(?:" + separator + number + ")?")
		case phDeadLetter:
			expr.WriteString("(?:" + separator + "(.+))?")
		default:
			continue
		}
		captured = append(captured, s.placeholder)
	}
	re := regexp.MustCompile("^" + expr.String() + "$")
	return func(name string) values {
		match := re.FindStringSubmatch(name)
		if match == nil {
			return nil
		}
		v := values{phTopic: topic, phGroup: group}
		for i, placeholder := range captured {
			v[placeholder] = match[i+1]
		}
		if p.expand(v) != name { // a placeholder that is used twice matched two different values
			return nil
		}
		return v
	}
}
