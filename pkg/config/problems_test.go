package config

import (
	"fmt"
	"strings"
	"testing"
)

// refuses checks that text is refused with a message that holds want, and never the secret hunter2.
func refuses(t *testing.T, text, want string) {
	t.Helper()
	_, err := loadText(text)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%.300s\n got %v\nwant %s", text, err, want)
	}
}

func TestAProblemInARouteNamesItsLineKeyAndFix(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{
		"delay: [1s]":                     `reprise.yaml:5: routes[0]: unknown key "delay"; did you mean "delays"?`,
		"giveUpAfter: 1h":                 `did you mean "give_up_after"?`,
		"max.retries: 3":                  `did you mean "attempts"?`,
		"url: http://a":                   "it belongs under http",
		"brokers: [a:1]":                  "it belongs at the top level",
		"colour: red":                     "the keys here are topic, group, delays",
		"group: again":                    ":5: routes[0]: group is already set on line 4",
		"delays: [1s, 30]":                ":5: routes[0].delays[1]: 30 has no unit, so it is ambiguous; write 30s",
		"delays: [1s, ~]":                 "delays[1]: is empty",
		"delays: [31d]":                   ":5: routes[0].delays[0]: is 744h0m0s",
		"delays: [1,5s]":                  "1 has no unit",
		"timeout: 5 minutes":              `"5 minutes" is not a duration`,
		"timeout: [5s]":                   "expected a single value",
		"attempts: 2.5":                   "not a whole number",
		"jitter: 20%":                     "not a number",
		"breaker: maybe":                  "must be true or false",
		"memory_bytes: 1,5GB":             "not a size",
		"memory_bytes: 64":                "memory_bytes: must be at least 1 MiB",
		"order: fifo":                     "by-key, by-partition, strict",
		"names: spring":                   "expected settings such as preset",
		"names: {preset: sprung}":         "must be default, spring or per-group",
		"names: {dead_letter: .DLT}":      `names.dead_letter: ".DLT" is a suffix`,
		"former_groups: [billing]":        `former_groups[0]: "billing" is group itself`,
		"no_retry_on: [200]":              "not an HTTP failure status",
		"in_place_on: [409]":              "in_place_on: has no effect without in_place;",
		"order: strict\n    stages: main": ":5: routes[0].order: strict cannot be combined with stages",

		"attempts: 2\n    delays: [1s, 2s]": "some of the 2 delays unused",
		"http:":                             "routes[0].http.url: is required",
		"http: http://ann:hunter2@a":        "expected settings such as url",
		"http: {url: 'ann:hunter2@a/b'}":    "http.url: must start with http://",
		"http: {url: 'http://a', headers: {Content-Type: a/b}}":           "http.headers.Content-Type: has a setting of its own; use content_type",
		"http: {url: 'http://a', headers: {X-Key:hunter2}}":               "with a space after the colon",
		"http: {url: 'http://a'}\n    batch: {size: 5}":                   "batch: is for Go batch handlers",
		"http: {url: 'http://a'}\n    dead_letters: [{name: validation}]": "dead_letters[0].when: is required",
	} {
		refuses(t, minimal+"    "+setting, want)
	}
}

func TestAProblemElsewhereNamesItsCause(t *testing.T) {
	t.Parallel()
	const plain = minimal + "sasl:\n  mechanism: PLAIN\n  username: ann\n"
	for text, want := range map[string]string{
		"":                                    "reprise.yaml: brokers: is required",
		brokers:                               "routes: is required",
		"```yaml\n" + minimal:                 "a Markdown fence",
		brokers + "log:\u00a0{}\nroutes: []":  "line 2 has a no-break space",
		brokers + "log:\n  level:\u00a0info":  "line 3 has a no-break space",
		"just words":                          "expected settings such as brokers",
		brokers + "routes:\n  topic: a":       `start each item with "- topic:"`,
		brokers + "routes:\n\t- topic: a":     "indent with spaces",
		"brokers: [${KAFKA}]":                 "put a value with ${NAME} in quotes",
		"bootstrap.servers: a:1":              `did you mean "brokers"?`,
		minimal + "   order: strict":          "check the indentation",
		minimal + "delays: [1s]":              "it belongs in a route",
		minimal + "---\n" + minimal:           "a second YAML document",
		minimal + "log: {level: loud}":        "log.level: must be debug",
		minimal + "log: {format: xml}":        "log.format: must be text or json",
		minimal + "telemetry: {listen: 9464}": "must be host:port",

		minimal + "  - {topic: orders, group: billing}": ":5: routes[1].group: two routes have",
		minimal + "sasl: {mechanism: GSSAPI}":           "must be PLAIN, SCRAM",
		minimal + "sasl: {password: a,hunter2}":         "holds a comma in quotes",
		minimal + "sasl: {password:hunter2}":            `write "password: value"`,
		minimal + "sasl: {mechanism: OAUTHBEARER}":      "sasl.oauth.token_url: must be",
		minimal + "sasl: {mechanism: oauthbearer}":      "OAUTHBEARER needs TLS",
		minimal + "tls: {cert_file: config.go}":         "needs both cert_file and key_file",
		minimal + "tls: {ca_file: config.go}":           "holds no PEM certificate",

		plain:                              "sasl.password: is required",
		plain + "  password: hunter2":      "PLAIN needs TLS",
		plain + "  password: *hunter2":     "put it in quotes",
		plain + "  password: !hunter2":     "put it in quotes",
		plain + "  password: ${hunter2":    "a literal ${ as $${",
		plain + "  password: ${NOT_SET_X}": "the variable NOT_SET_X is not set",
		plain + "  password_file: hunter2": "password_file: cannot read the file that it names",

		minimal + `sasl: {mechanism: SCRAM-SHA-256, username: a, password: "hunter2\n"}`: "SCRAM forbids",
	} {
		refuses(t, text, want)
	}
}

func TestAliasesCannotExpandWithoutBound(t *testing.T) {
	t.Parallel()
	text := "x-0: &a0 {topic: t}\n"
	for i := 1; i <= 30; i++ {
		text += fmt.Sprintf("x-%d: &a%[1]d {<<: [*a%d, *a%[2]d, *a%[2]d]}\n", i, i-1)
	}
	refuses(t, text+"routes: [*a30]", "aliases expand to more than")
	refuses(t, "routes: [&self {<<: *self}]", "<< takes the alias of another mapping")
	refuses(t, "routes: ["+strings.Repeat("{},", maxRoutes+1)+"]", "use at most 1000")
}
