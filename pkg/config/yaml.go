package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxValues bounds what aliases may expand to.
const maxValues = 1_000_000

// verbatim is a mapping whose keys are the user's own. Viper lowercases the keys of a plain map only.
type verbatim map[string]any

// parse returns the settings of a YAML document as maps, lists and strings, checked against the schema.
func (l *loader) parse(data []byte) map[string]any {
	var document, next yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&document)
	for err == nil {
		if err = decoder.Decode(&next); err == nil && !isNull(next.Content[0]) {
			l.reportAt(&next, "", "a second YAML document starts here; put all routes in one")
		}
	}
	if !errors.Is(err, io.EOF) {
		l.syntaxError(err, data)
		return nil
	}
	if document.IsZero() {
		return nil
	}
	settings, _ := l.value(document.Content[0], reflect.TypeFor[file](), "").(map[string]any)
	return settings
}

var unquotedReference = regexp.MustCompile(`[\[{].*[^"']\$\{|\[\$\{`)

func (l *loader) syntaxError(err error, data []byte) {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case strings.Contains(problem, "unknown anchor"): // The anchor's name may be a password.
		problem = "a value starts with * but names no anchor; put it in quotes"
	case bytes.HasPrefix(data, []byte("```")):
		problem = "it starts with a Markdown fence; remove the lines of ```"
	case bytes.ContainsRune(data, '\u00a0'):
		before, _, _ := bytes.Cut(data, []byte("\u00a0"))
		problem += fmt.Sprintf("; line %d has a no-break space, so type it again", bytes.Count(before, []byte("\n"))+1)
	case strings.Contains(problem, "mapping values are not allowed"):
		problem += `; check the indentation and the space after each colon, and quote a value that holds ": "`
	case strings.Contains(problem, "did not find expected '-'"), strings.Contains(problem, "did not find expected key"):
		problem += "; check the indentation from that line on: the keys of a section must start in the same column"
	case strings.Contains(problem, "cannot start any token"):
		problem += "; indent with spaces, not tabs, and quote a value that starts with @, % or `"
	case strings.Contains(problem, "did not find expected ','") && unquotedReference.Match(data):
		problem += `; inside [ ] or { }, put a value with ${NAME} in quotes`
	case strings.Contains(problem, "UTF-8"):
		problem += "; save the file as UTF-8"
	}
	l.report("", "not valid YAML: %s", problem)
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// value converts n, which is at path and should hold a t. It returns nil for a value that is absent or wrong.
func (l *loader) value(n *yaml.Node, t reflect.Type, path string) any {
	if n = resolve(n); !l.spend() || isNull(n) {
		return nil
	}
	if !strings.HasPrefix(n.Tag, "!!") {
		l.report(path, "YAML reads a value that starts with ! as a tag; put it in quotes")
		return nil
	}
	var want string
	switch {
	case isSection(t):
		if n.Kind == yaml.MappingNode {
			return l.section(n, t, path)
		}
		want = "settings such as " + keysOf(t)[0] + ": ..."
	case t.Kind() == reflect.Map:
		if n.Kind == yaml.MappingNode {
			return l.mapping(n, t.Elem(), path)
		}
		want = "name: value pairs"
	case t.Kind() == reflect.Slice && n.Kind == yaml.SequenceNode:
		return l.list(n, t.Elem(), path)
	case t.Kind() == reflect.Slice && (isSection(t.Elem()) || n.Kind == yaml.MappingNode):
		want = `a list; start each item with "- "`
		if isSection(t.Elem()) {
			want = fmt.Sprintf(`a list; start each item with "- %s:"`, keysOf(t.Elem())[0])
		}
	case n.Kind == yaml.ScalarNode:
		return l.expand(n.Value, path)
	default:
		want = "a single value; put it in quotes if it is one"
	}
	if strings.ContainsRune(n.Value, '\u00a0') {
		want += fmt.Sprintf("; line %d has a no-break space, so type it again", n.Line)
	}
	l.report(path, "expected %s", want)
	return nil
}

// spend counts a value, and reports false once there are too many.
func (l *loader) spend() bool {
	if l.values++; l.values == maxValues {
		l.report("", "its aliases expand to more than %d values", maxValues)
	}
	return l.values < maxValues
}

func (l *loader) list(n *yaml.Node, item reflect.Type, path string) []any {
	items := make([]any, 0, len(n.Content))
	for i, node := range n.Content {
		if l.values >= maxValues {
			break
		}
		at := fmt.Sprintf("%s[%d]", path, i)
		l.lines[at] = node.Line
		if isNull(resolve(node)) {
			l.report(at, "is empty; give it a value or remove it")
		}
		items = append(items, l.value(node, item, at))
	}
	return items
}

func (l *loader) mapping(n *yaml.Node, item reflect.Type, path string) verbatim {
	pairs := verbatim{}
	for _, e := range l.entries(n, path, 0) {
		at := join(path, e.key.Value)
		l.lines[at] = e.key.Line
		if isNull(resolve(e.value)) {
			l.reportAt(e.key, path, "a name has no value; write name: value, with a space after the colon")
		}
		pairs[e.key.Value] = l.value(e.value, item, at)
	}
	return pairs
}

func (l *loader) section(n *yaml.Node, t reflect.Type, path string) map[string]any {
	settings := map[string]any{}
	for _, e := range l.entries(n, path, 0) {
		key := e.key.Value
		field, known := fieldOf(t, key)
		switch {
		case known:
			l.lines[join(path, key)] = e.key.Line
			if value := l.value(e.value, field.Type, join(path, key)); value != nil {
				settings[key] = value
			}
		case path == "" && strings.HasPrefix(key, "x-"): // A place for anchors, as in Compose files.
		case n.Style == yaml.FlowStyle && isNull(e.value) && !strings.Contains(key, ":"): // It may be half a password.
			l.reportAt(e.key, path, "a word inside { } has no key; put a value that holds a comma in quotes")
		default:
			l.reportAt(e.key, path, "%s", unknownKey(t, key))
		}
	}
	return settings
}

type entry struct{ key, value *yaml.Node }

// entries returns a mapping's own entries, then those that it merges in with << and does not override.
func (l *loader) entries(n *yaml.Node, path string, depth int) []entry {
	const maxDepth = 32 // An anchor can merge itself.
	if n.Kind != yaml.MappingNode || depth > maxDepth {
		l.reportAt(n, path, "<< takes the alias of another mapping, such as *defaults")
		return nil
	}
	var all []entry
	var merged []*yaml.Node
	seen := map[string]int{}
	for i := 0; i < len(n.Content) && l.spend(); i += 2 {
		key, value := resolve(n.Content[i]), resolve(n.Content[i+1])
		switch first, twice := seen[key.Value]; {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case twice:
			l.reportAt(key, path, "%s is already set on line %d", key.Value, first)
		default:
			seen[key.Value] = key.Line
			all = append(all, entry{key, value})
		}
	}
	for _, source := range merged {
		if !l.spend() {
			break
		}
		for _, e := range l.entries(resolve(source), path, depth+1) {
			if _, overridden := seen[e.key.Value]; !overridden {
				seen[e.key.Value] = e.key.Line
				all = append(all, e)
			}
		}
	}
	return all
}
