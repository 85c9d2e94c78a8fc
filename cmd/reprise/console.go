package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise-kafka/reprise/pkg/console"
	"github.com/reprise-kafka/reprise/pkg/telemetry"
)

const (
	consoleAddress   = "127.0.0.1:9465"
	passwordVariable = "REPRISE_CONSOLE_PASSWORD"
)

func consoleCommand() *cobra.Command {
	var (
		settings              console.Config
		address, passwordFile string
		randomPassword        bool
	)
	cmd := &cobra.Command{
		Use:   "console [TOPIC...]",
		Short: "Serve the web console, and gauges of whole routes at /metrics",
		Long: `Serve a web console: each route's stages, live, and its dead letters. It reads the brokers,
so it needs no worker to be alive. /metrics has the same figures for Prometheus.

It is read-only and on loopback unless told otherwise. Any other address needs a password,
from $` + passwordVariable + ` or --password-file. People sign in with it under their own
names, which go into the audit trail.`,
		Example: `  reprise console
  reprise console order-placed --writable
  reprise console --listen :9465 --password-file /run/secrets/console --allow-host reprise.example.com`,
		RunE: func(cmd *cobra.Command, topics []string) error {
			cfg, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			routes, err := chooseRoutes(cmd, cfg, topics)
			if err != nil {
				return err
			}
			settings.Cluster = cfg.Cluster
			for _, r := range routes {
				route, _ := r.Topology()
				settings.Routes = append(settings.Routes, route)
			}
			if settings.Authenticate, err = consolePassword(passwordFile); err != nil {
				return err
			}
			if randomPassword && settings.Authenticate == nil {
				password := rand.Text()
				settings.Authenticate = console.Password(password)
				fmt.Fprintln(cmd.OutOrStdout(), "Sign in with your name and the password", password)
			}
			if len(settings.AllowHosts) > 0 && settings.Authenticate == nil {
				return needsPassword("--allow-host")
			}
			log := newLogger(cmd, cfg.Log)
			return serveConsole(cmd.Context(), address, settings, log, func(url string) {
				log.Info().Bool("writable", settings.Writable).Msgf("serving the console on %s", url)
			})
		},
	}
	addRouteFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&address, "listen", consoleAddress, "the `address` to listen on")
	flags.BoolVar(&settings.Writable, "writable", false, "allow replaying and dismissing")
	flags.StringVar(&passwordFile, "password-file", "", "a `file` that holds the password (default $"+passwordVariable+")")
	flags.BoolVar(&randomPassword, "random-password", false, "if no password is given, make one up and print it")
	flags.StringSliceVar(&settings.AllowHosts, "allow-host", nil, "DNS `names` to answer to, besides localhost and IP addresses")
	flags.StringVar(&settings.Prefix, "prefix", "", "the `path` to serve the pages under, behind a proxy")
	return cmd
}

func needsPassword(what string) error {
	return fmt.Errorf("%s lets other machines read your dead letters, so it needs a password: set %s, or give --password-file", what, passwordVariable)
}

// consolePassword returns nil if none is given. An empty one is an error, so that a missing secret opens nothing.
func consolePassword(file string) (console.Authenticator, error) {
	password, given := os.LookupEnv(passwordVariable)
	source := passwordVariable
	if file != "" {
		data, err := os.ReadFile(file)
		if err == nil {
			password, _, err = transform.String(unicode.BOMOverride(transform.Nop), string(data))
		}
		if err != nil {
			return nil, fmt.Errorf("--password-file: %w", err)
		}
		given, source = true, file
	}
	switch password = strings.TrimSpace(password); {
	case !given:
		return nil, nil
	case password == "" || strings.ContainsAny(password, "\r\n"):
		return nil, errors.New(source + " must hold the console's password, on one line")
	}
	return console.Password(password), nil
}

// serveConsole serves the pages, /metrics and /healthz until ctx ends. It calls listening once the port is open.
func serveConsole(ctx context.Context, address string, settings console.Config, log zerolog.Logger, listening func(url string)) error {
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return fmt.Errorf("--listen takes host:port, such as %s: %w", consoleAddress, err)
	}
	if !at.IP.IsLoopback() && settings.Authenticate == nil {
		return needsPassword("--listen " + address)
	}
	settings.By = operator()
	pages, err := console.New(settings)
	if err != nil {
		return err
	}
	defer pages.Close()
	metrics, err := telemetry.Handler(nil, telemetry.NewStatusCollector(pages.Readers(), func(err error) { log.Warn().Msg(err.Error()) }))
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", pages)
	mux.Handle("GET /metrics", pages.Guard(metrics))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })

	listener, err := net.ListenTCP("tcp", at)
	if err != nil {
		return fmt.Errorf("cannot serve the console: %w; give --listen another address", err)
	}
	shown := *listener.Addr().(*net.TCPAddr)
	if shown.IP.IsUnspecified() {
		shown.IP = net.IPv4(127, 0, 0, 1)
	}
	listening("http://" + shown.String() + strings.TrimSuffix(settings.Prefix, "/") + "/")
	return telemetry.Serve(ctx, listener, mux)
}
