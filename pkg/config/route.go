package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/reprise-kafka/reprise/pkg/httphandler"
	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/topology"
)

// Route is one entry under routes.
type Route struct {
	// Config is ready for [retry.Run], its Cluster included.
	retry.Config
	// HTTP is where `reprise run` delivers. It is nil for a route that a Go program handles itself.
	HTTP *httphandler.Config
}

// Select returns the routes with this topic and group, where "" stands for any. Finding none is an error.
func (c *Config) Select(topic, group string) ([]Route, error) {
	var found []Route
	for _, r := range c.Routes {
		if (topic == "" || topic == r.Route.Topic) && (group == "" || group == r.Route.Group) {
			found = append(found, r)
		}
	}
	if found != nil {
		return found, nil
	}
	var wanted []string
	if topic != "" {
		wanted = append(wanted, fmt.Sprintf("the topic %q", topic))
	}
	if group != "" {
		wanted = append(wanted, fmt.Sprintf("the group %q", group))
	}
	return nil, fmt.Errorf("no route has %s; the config has %s", strings.Join(wanted, " and "), list(c.Routes))
}

// Route is [Config.Select] for exactly one route.
func (c *Config) Route(topic, group string) (Route, error) {
	found, err := c.Select(topic, group)
	if err != nil {
		return Route{}, err
	}
	if len(found) > 1 {
		return Route{}, fmt.Errorf("more than one route fits: %s", list(found))
	}
	return found[0], nil
}

func list(routes []Route) string {
	names := make([]string, len(routes))
	for i, r := range routes {
		names[i] = fmt.Sprintf("%s (group %s)", r.Route.Topic, r.Route.Group)
	}
	return strings.Join(names, ", ")
}

func (l *loader) routes(cluster topology.Cluster, settings []routeSettings) []Route {
	if len(settings) == 0 {
		l.report("routes", "is required: list at least one, with a topic and a group")
	}
	before := len(l.problems)
	routes := make([]Route, len(settings))
	layouts := make([]topology.Route, len(settings))
	for i, s := range settings {
		routes[i] = l.route(routePath(i), s)
		routes[i].Cluster, layouts[i] = cluster, routes[i].Route
	}
	if len(l.problems) == before {
		l.reportFields("", topology.ValidateRoutes(layouts...))
	}
	return routes
}

func (l *loader) route(path string, s routeSettings) Route {
	cfg := retry.Config{
		Cluster: topology.Cluster{Brokers: []string{"localhost:9092"}}, // The real one is checked once, not per route.
		Route: topology.Route{
			Topic:        s.Topic,
			Group:        s.Group,
			Delays:       durations(s.Delays),
			Attempts:     s.Attempts,
			InPlace:      durations(s.InPlace),
			Jitter:       s.Jitter,
			GiveUpAfter:  time.Duration(s.GiveUpAfter),
			Partitions:   s.Partitions,
			Names:        l.names(join(path, "names"), s.Names),
			FormerGroups: s.FormerGroups,
		},
		Concurrency:      s.Concurrency,
		Order:            s.Order,
		Timeout:          time.Duration(s.Timeout),
		Drain:            time.Duration(s.Drain),
		SessionTimeout:   time.Duration(s.SessionTimeout),
		Stages:           s.Stages,
		Start:            s.Start,
		RateLimit:        s.RateLimit,
		Breaker:          s.Breaker,
		InstanceID:       s.InstanceID,
		MemoryBytes:      int(s.MemoryBytes),
		MaxBatchBytes:    int(s.MaxBatchBytes),
		RecovererHeaders: s.RecovererHeaders,
		Batch:            retry.Batch{Size: s.Batch.Size, Wait: time.Duration(s.Batch.Wait)},
		NoRetryOn:        matcher(s.NoRetryOn),
		InPlaceOn:        matcher(s.InPlaceOn),
	}
	endpoint := l.endpoint(join(path, "http"), s.HTTP)
	for i, d := range s.DeadLetters {
		cfg.Route.DeadLetters = append(cfg.Route.DeadLetters, d.Name)
		if len(d.When) > 0 {
			cfg.DeadLetterRules = append(cfg.DeadLetterRules, retry.DeadLetterRule{Name: d.Name, When: matcher(d.When)})
		} else if endpoint != nil {
			l.report(fmt.Sprintf("%s.dead_letters[%d].when", path, i), "is required: list the HTTP statuses that go there, such as [400, 422]")
		}
	}
	if endpoint != nil && cfg.Batch != (retry.Batch{}) {
		l.report(join(path, "batch"), "is for Go batch handlers; http delivers one record a request")
	}
	l.reportFields(path, cfg.Validate())
	return Route{Config: cfg, HTTP: endpoint}
}

// durations keeps nil (the default) distinct from an empty list (none).
func durations(list []duration) []time.Duration {
	if list == nil {
		return nil
	}
	converted := make([]time.Duration, len(list))
	for i, d := range list {
		converted[i] = time.Duration(d)
	}
	return converted
}

func matcher(list []statuses) retry.Matcher {
	var codes []int
	for _, s := range list {
		for code := s.from; code <= s.to; code++ {
			if !slices.Contains(codes, code) {
				codes = append(codes, code)
			}
		}
	}
	if codes == nil {
		return nil
	}
	return httphandler.Status(codes...)
}

func (l *loader) names(path string, s nameSettings) topology.Names {
	var names topology.Names
	switch strings.ToLower(s.Preset) {
	case "", "default":
	case "spring":
		names = topology.SpringNames()
	case "per-group":
		names = topology.PerGroupNames()
	default:
		l.report(join(path, "preset"), "must be default, spring or per-group")
	}
	if s.Retry != "" {
		names.Retry = s.Retry
	}
	if s.DeadLetter != "" {
		names.DeadLetter = s.DeadLetter
	}
	return names
}

func (l *loader) endpoint(path string, s httpSettings) *httphandler.Config {
	if !l.has(path) && reflect.ValueOf(s).IsZero() {
		return nil
	}
	cfg := &httphandler.Config{
		URL:         s.URL,
		ContentType: s.ContentType,
		Headers:     map[string]string{},
		TLS:         l.tlsConfig(join(path, "tls"), s.TLS),
	}
	maps.Copy(cfg.Headers, s.Headers)
	for name, fileName := range s.HeaderFiles {
		at := join(path, "header_files."+name)
		if _, twice := s.Headers[name]; twice {
			l.report(at, "is also under headers; keep one of them")
		}
		cfg.Headers[name] = l.secretFile(at, fileName)
	}
	l.reportFields(path, cfg.Validate())
	return cfg
}
