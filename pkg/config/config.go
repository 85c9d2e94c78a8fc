// Package config reads reprise.yaml, with REPRISE_* variables and flags laid over it, into the library's own types.
// A Go program and the reprise command can share one file; docs/configuration.md lists its keys.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise-kafka/reprise/topology"
)

const (
	maxFileBytes = 4 << 20
	maxRoutes    = 1000
)

// Config is a loaded and validated file.
type Config struct {
	Cluster   topology.Cluster
	Routes    []Route // at least one
	Log       Log
	Telemetry Telemetry
}

// Log says how the reprise command writes its log.
type Log struct {
	Level  zerolog.Level // info unless set
	Format string        // "text" or "json"; "" means text on a terminal and json elsewhere
}

// Telemetry says where the reprise command serves metrics and health.
type Telemetry struct {
	Listen string // host:port, or "off"; "" means the command's default, on loopback
}

// Load reads the file at path and the REPRISE_* variables. Its error lists every problem that it found, one a
// line, with the line number and key. It does not use the network, and no error repeats a secret.
func Load(path string) (*Config, error) {
	return LoadWithFlags(path, pflag.NewFlagSet("", pflag.ContinueOnError))
}

// LoadWithFlags is [Load] with flags on top. A string flag that was given overrides the key of the same name,
// with dashes for dots and underscores: --log-level sets log.level, and --concurrency that of every route.
func LoadWithFlags(path string, flags *pflag.FlagSet) (*Config, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	return load(path, text, flags)
}

// loader is the state of one load.
type loader struct {
	path  string
	flags *pflag.FlagSet

	lines      map[string]int    // where the file sets each path
	overrides  map[string]string // the variable or flag that sets a path instead
	variables  []string          // every REPRISE_* name that means something for this file
	referenced map[string]bool   // the variables that the file uses as ${NAME}
	values     int               // how many have been read
	problems   []problem
}

// has reports whether the file names the key at path, with or without a value.
func (l *loader) has(path string) bool { return l.lines[path] > 0 }

func load(path, text string, flags *pflag.FlagSet) (*Config, error) {
	l := &loader{path: path, flags: flags, lines: map[string]int{}, overrides: map[string]string{}, referenced: map[string]bool{}}
	f := l.decode(l.parse([]byte(text)))
	if err := l.err(); err != nil { // A value that could not be read would be reported again as missing.
		return nil, err
	}
	cfg := l.config(f)
	if err := l.err(); err != nil {
		return nil, err
	}
	return cfg, nil
}

func readText(path string) (string, error) {
	f, err := os.Open(path) //nolint:gosec // Reading the user's own files is the job.
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if len(text) > maxFileBytes {
		return "", errors.New("the file is larger than 4 MiB")
	}
	return string(text), err
}

func (l *loader) config(f file) *Config {
	cfg := &Config{
		Cluster: topology.Cluster{
			Brokers:  f.Brokers,
			ClientID: f.ClientID,
			TLS:      l.tlsConfig("tls", f.TLS),
			SASL:     l.saslMechanism(f.SASL),
		},
		Log:       Log{Format: strings.ToLower(f.Log.Format)},
		Telemetry: Telemetry(f.Telemetry),
	}
	l.reportFields("", cfg.Cluster.Validate())
	l.refuseExposedSecret(cfg.Cluster, f)
	cfg.Routes = l.routes(cfg.Cluster, f.Routes)

	level, err := zerolog.ParseLevel(cmp.Or(f.Log.Level, "info"))
	if cfg.Log.Level = level; err != nil || level < zerolog.DebugLevel || level > zerolog.ErrorLevel {
		l.report("log.level", "must be debug, info, warn or error")
	}
	if format := cfg.Log.Format; format != "" && format != "text" && format != "json" {
		l.report("log.format", "must be text or json")
	}
	if listen := cfg.Telemetry.Listen; listen != "" && listen != "off" {
		_, port, _ := net.SplitHostPort(listen)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			l.report("telemetry.listen", "must be host:port, such as 127.0.0.1:9464, or off")
		}
	}
	return cfg
}
