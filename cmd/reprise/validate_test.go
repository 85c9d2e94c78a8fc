package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestValidateShowsTheRouteAndNoSecret(t *testing.T) {
	t.Parallel()
	path := writeConfig(t, `
brokers: [kafka.invalid:9092]
tls: {enabled: true}
sasl: {mechanism: plain, username: ann, password: hunter2}
routes:
  - topic: Orders
    group: Billing
    delays: [90s, 1d]
    http: {url: "https://ann:hunter2@shop.invalid/hunter2?key=hunter2", headers: {X-Key: hunter2}}
`)
	for _, format := range []string{"text", "json"} {
		r := reprise(t, "validate", "-c", path, "-o", format, "--brokers", "a.invalid:1,b.invalid:2")
		r.expect(t, 0, "Orders-retry-1", "Orders.DLT", "Billing", "1m30s", "1d", "https://shop.invalid", "b.invalid:2", "PLAIN")
		if strings.Contains(r.stdout+r.stderr, "hunter2") {
			t.Errorf("a secret is in the %s output:\n%s", format, r.stdout)
		}
	}
}

func TestValidateListsEveryProblem(t *testing.T) {
	t.Parallel()
	path := writeConfig(t, "brokers: [localhost:9092]\nroutes:\n  - topic: a\n    grup: g\n    delays: [5]\n")
	reprise(t, "validate", "-c", path).expect(t, 1, `:4: routes[0]: unknown key "grup"; did you mean "group"?`, ":5: routes[0].delays[0]: 5 has no unit")

	r := reprise(t, "validate", "-c", path, "-o", "json")
	var v validation
	if err := json.Unmarshal([]byte(r.stdout), &v); err != nil || r.code != 1 || v.Valid || len(v.Problems) != 2 {
		t.Errorf("got %+v, %v", r, err)
	}
}
