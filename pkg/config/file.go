package config

import (
	"github.com/reprise-kafka/reprise/pkg/retry"
)

// The types here are the file's schema. Their tags name the keys, the REPRISE_* variables and the flags.

type file struct {
	Brokers   []string          `key:"brokers"`
	ClientID  string            `key:"client_id"`
	TLS       tlsSettings       `key:"tls"`
	SASL      saslSettings      `key:"sasl"`
	Log       logSettings       `key:"log"`
	Telemetry telemetrySettings `key:"telemetry"`
	Routes    []routeSettings   `key:"routes"`
}

type tlsSettings struct {
	Enabled            *bool  `key:"enabled"`
	CAFile             string `key:"ca_file"`
	CertFile           string `key:"cert_file"`
	KeyFile            string `key:"key_file"`
	ServerName         string `key:"server_name"`
	InsecureSkipVerify bool   `key:"insecure_skip_verify"`
}

type saslSettings struct {
	Mechanism    string        `key:"mechanism"`
	Username     string        `key:"username"`
	Password     string        `key:"password"`
	PasswordFile string        `key:"password_file"`
	OAuth        oauthSettings `key:"oauth"`
}

type oauthSettings struct {
	TokenURL         string            `key:"token_url"`
	ClientID         string            `key:"client_id"`
	ClientSecret     string            `key:"client_secret"`
	ClientSecretFile string            `key:"client_secret_file"`
	Scopes           []string          `key:"scopes"`
	Params           map[string]string `key:"params"`
	Extensions       map[string]string `key:"extensions"`
	TLS              tlsSettings       `key:"tls"`
}

type logSettings struct {
	Level  string `key:"level"`
	Format string `key:"format"`
}

type telemetrySettings struct {
	Listen string `key:"listen"`
}

type routeSettings struct {
	Topic        string               `key:"topic"`
	Group        string               `key:"group"`
	Delays       []duration           `key:"delays"`
	Attempts     int                  `key:"attempts"`
	InPlace      []duration           `key:"in_place"`
	Jitter       float64              `key:"jitter"`
	GiveUpAfter  duration             `key:"give_up_after"`
	Partitions   int                  `key:"partitions"`
	Names        nameSettings         `key:"names"`
	DeadLetters  []deadLetterSettings `key:"dead_letters"`
	FormerGroups []string             `key:"former_groups"`

	Concurrency      int           `key:"concurrency"`
	Order            retry.Order   `key:"order"`
	Timeout          duration      `key:"timeout"`
	Drain            duration      `key:"drain"`
	SessionTimeout   duration      `key:"session_timeout"`
	Stages           retry.Stages  `key:"stages"`
	Start            retry.Start   `key:"start"`
	RateLimit        float64       `key:"rate_limit"`
	Breaker          bool          `key:"breaker"`
	InstanceID       string        `key:"instance_id"`
	MemoryBytes      size          `key:"memory_bytes"`
	MaxBatchBytes    size          `key:"max_batch_bytes"`
	RecovererHeaders bool          `key:"recoverer_headers"`
	Batch            batchSettings `key:"batch"`

	NoRetryOn []statuses   `key:"no_retry_on"`
	InPlaceOn []statuses   `key:"in_place_on"`
	HTTP      httpSettings `key:"http"`
}

type nameSettings struct {
	Preset     string `key:"preset"`
	Retry      string `key:"retry"`
	DeadLetter string `key:"dead_letter"`
}

type deadLetterSettings struct {
	Name string     `key:"name"`
	When []statuses `key:"when"`
}

type batchSettings struct {
	Size int      `key:"size"`
	Wait duration `key:"wait"`
}

type httpSettings struct {
	URL         string            `key:"url"`
	ContentType string            `key:"content_type"`
	Headers     map[string]string `key:"headers"`
	HeaderFiles map[string]string `key:"header_files"`
	TLS         tlsSettings       `key:"tls"`
}
