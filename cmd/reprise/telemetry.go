package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/rs/zerolog"

	"github.com/reprise-kafka/reprise/pkg/retry"
	"github.com/reprise-kafka/reprise/pkg/telemetry"
)

// serveTelemetry serves metrics and health until stop is called, so that they still answer during the drain.
// An address that the user chose must work. The default may belong to another reprise on this host.
func serveTelemetry(ctx context.Context, address string, consumers []*retry.Consumer, log zerolog.Logger) (stop func(), err error) {
	if address == "off" {
		return func() {}, nil
	}
	handler, err := telemetry.Handler(consumers)
	if err != nil {
		return nil, err
	}
	listener, err := telemetry.Listen(address)
	if err != nil {
		err = fmt.Errorf("%w; give telemetry.listen or --telemetry-listen another address, or off", err)
		if address != "" {
			return nil, err
		}
		log.Warn().Msg(err.Error())
		return func() {}, nil
	}
	log.Info().Msgf("serving /metrics, /healthz and /readyz on http://%s", listener.Addr())

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := telemetry.Serve(ctx, listener, handler); err != nil {
			log.Error().Msg(err.Error())
		}
	})
	return func() {
		cancel()
		serving.Wait()
	}, nil
}
