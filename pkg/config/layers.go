package config

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/viper"
)

const variablePrefix = "REPRISE_"

// decode lays variables and flags over the file's settings.
func (l *loader) decode(settings map[string]any) file {
	routes, _ := settings["routes"].([]any)
	if len(routes) > maxRoutes {
		l.report("routes", "has %d entries; use at most %d in one file", len(routes), maxRoutes)
		routes = nil
	}
	delete(settings, "routes") // Viper cannot override inside a list, so each route gets a viper of its own.
	f := layered[file](l, "", settings)
	for i, route := range routes {
		settings, _ := route.(map[string]any)
		f.Routes = append(f.Routes, layered[routeSettings](l, routePath(i), settings))
	}
	l.checkVariables()
	return f
}

func routePath(i int) string { return fmt.Sprintf("routes[%d]", i) }

// layered decodes the section at path. A flag beats a variable, which beats the file.
func layered[T any](l *loader, path string, settings map[string]any) T {
	v := viper.New()
	err := v.MergeConfigMap(settings)
	for _, key := range leavesOf(reflect.TypeFor[T]()) {
		at := join(path, key)
		variable := variablePrefix + strings.ToUpper(strings.NewReplacer(".", "_", "[", "_", "]", "").Replace(at))
		l.variables = append(l.variables, variable)
		err = errors.Join(err, v.BindEnv(key, variable))
		if os.Getenv(variable) != "" {
			l.overrides[at] = variable
		}
		if flag := l.flags.Lookup(strings.NewReplacer(".", "-", "_", "-").Replace(key)); flag != nil && flag.Changed {
			err = errors.Join(err, v.BindPFlag(key, flag))
			l.overrides[at] = "--" + flag.Name
		}
	}
	var section T
	err = errors.Join(err, v.Unmarshal(&section, func(c *mapstructure.DecoderConfig) {
		c.TagName, c.DecodeHook, c.WeaklyTypedInput = keyTag, fromText, false
	}))
	for _, err := range flatten(err) {
		if field, ok := errors.AsType[*mapstructure.DecodeError](err); ok {
			l.report(join(path, field.Name()), "%v", field.Unwrap())
		} else {
			l.report(path, "%v", err)
		}
	}
	return section
}

// checkVariables reports a variable that is nearly one of ours. Others with our prefix are left alone:
// Kubernetes sets REPRISE_PORT and more for a service named reprise.
func (l *loader) checkVariables() {
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if !strings.HasPrefix(name, variablePrefix) || value == "" || l.referenced[name] || slices.Contains(l.variables, name) {
			continue
		}
		if meant := closest(name, l.variables, 2); meant != "" {
			l.problems = append(l.problems, problem{source: name, text: "unknown variable; did you mean " + meant + "?"})
		}
	}
}

var reference = regexp.MustCompile(`\$\$\{|\$\{(\w+)(:-[^}]*)?\}|\$\{`)

// expand replaces ${NAME} and ${NAME:-default} in one value, so a variable's text is never read as YAML.
func (l *loader) expand(value, path string) string {
	return reference.ReplaceAllStringFunc(value, func(match string) string {
		parts := reference.FindStringSubmatch(match)
		name, fallback := parts[1], parts[2]
		switch {
		case match == "$${":
			return "${"
		case name == "":
			l.report(path, "write a variable as ${NAME} or ${NAME:-default}, and a literal ${ as $${")
			return ""
		}
		l.referenced[name] = true
		if value := os.Getenv(name); value != "" {
			return value
		}
		if fallback == "" {
			l.report(path, "the variable %s is not set, or is empty; set it, or write ${%[1]s:-default}", name)
		}
		return strings.TrimPrefix(fallback, ":-")
	})
}
