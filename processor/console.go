package processor

import (
	"context"
	"fmt"
	"time"

	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/api/console"
	"github.com/turnfold/turnfold/processor/internal/api/httpapi"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/commit/coordinator"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

func (s *Service) signInCodes() console.Codes {
	return console.Codes{Meta: s.streams.Meta, Names: store.Names{Namespace: s.options.Settings.Namespace}, Ring: s.env.Ring, Now: time.Now}
}

// handleConsole runs on every instance, since the overview also counts those that serve no API.
func (s *Service) handleConsole(running context.Context, server *rpc.Server) {
	recorder := console.NewRecorder(s.metrics)
	s.background.Go(func() { recorder.Run(running) })
	ops.HandleConsole(server, s.signInCodes(), recorder, func() (string, error) {
		if !s.partsStarted.Load() {
			return "", coordinator.ErrStarting
		}
		return s.APIURL(), nil
	})
}

func (s *Service) consoleOptions() (httpapi.Console, error) {
	options := s.conn.Opts
	options.Name = "turnfold console"
	options.InboxPrefix += "_CALLS" // operators' calls are never answered to the processor's own inbox
	conn, err := options.Connect()
	if err != nil {
		return httpapi.Console{}, fmt.Errorf("cannot open a connection for the console: %w", err)
	}
	s.atClose(conn.Close)
	return httpapi.Console{Conn: conn, Codes: s.signInCodes(), Mint: func(grant issuers.Grant, life time.Duration) (string, error) {
		return issuers.Mint(s.keys.Signing, grant, life)
	}}, nil
}
