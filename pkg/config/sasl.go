package config

import (
	"reflect"
	"strings"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/reprise-kafka/reprise/topology"
)

// hidden keeps a mechanism's credentials out of anything that prints or marshals a Cluster.
type hidden struct{ mechanism }

type mechanism = sasl.Mechanism

func (h hidden) String() string   { return h.Name() }
func (h hidden) GoString() string { return h.Name() }

func (l *loader) saslMechanism(s saslSettings) sasl.Mechanism {
	if reflect.ValueOf(s).IsZero() {
		return nil
	}
	name := strings.ToUpper(strings.ReplaceAll(s.Mechanism, "_", "-"))
	switch name {
	case "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512":
		return hidden{l.passwordMechanism(name, s)}
	case "OAUTHBEARER":
		if s.Username+s.Password+s.PasswordFile != "" {
			l.report("sasl", "OAUTHBEARER takes no username or password; set oauth.client_id and oauth.client_secret")
		}
		return hidden{l.oauthMechanism(s.OAuth)}
	}
	l.report("sasl.mechanism", "must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER")
	return nil
}

// refuseExposedSecret keeps a forgotten tls section from sending a password or token over the network as it is.
func (l *loader) refuseExposedSecret(c topology.Cluster, f file) {
	name := strings.ToUpper(f.SASL.Mechanism)
	if (name == "PLAIN" || name == "OAUTHBEARER") && c.TLS == nil && f.TLS.Enabled == nil {
		l.report("sasl.mechanism", "%s needs TLS to keep its secret; add tls: {enabled: true}, or tls: {enabled: false} to send it unencrypted", name)
	}
}

func (l *loader) passwordMechanism(name string, s saslSettings) sasl.Mechanism {
	if !reflect.ValueOf(s.OAuth).IsZero() {
		l.report("sasl.oauth", "is only for the mechanism OAUTHBEARER")
	}
	if s.Username == "" {
		l.report("sasl.username", "is required for %s", name)
	}
	password := l.secret("sasl.password", s.Password, s.PasswordFile)
	if name == "PLAIN" {
		return plain.Mechanism{Username: s.Username, Password: password}
	}
	algorithm := scram.SHA256
	if name == "SCRAM-SHA-512" {
		algorithm = scram.SHA512
	}
	m, err := scram.Mechanism(algorithm, s.Username, password)
	if err != nil { // Its text quotes the password.
		l.report("sasl", "the username or password holds a character that SCRAM forbids, such as a line break")
	}
	return m
}

// secret returns a required value that is given either at path, or in the file named at path_file.
func (l *loader) secret(path, value, fileName string) string {
	key := path[strings.LastIndex(path, ".")+1:]
	switch {
	case value == "" && fileName == "":
		l.report(path, "is required; write %s: ${SOME_VARIABLE}, or give %[1]s_file", key)
	case value != "" && fileName != "":
		l.report(path, "is set together with %s_file; keep one of them", key)
	case fileName != "":
		return l.secretFile(path+"_file", fileName)
	}
	return value
}

func (l *loader) secretFile(path, name string) string {
	value, ok := l.referredFile(path, name)
	if value == "" && (ok || name == "") {
		l.report(path, "must name a file that is not empty")
	}
	return value
}
