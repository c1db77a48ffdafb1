package processor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/api/feed"
	"github.com/turnfold/turnfold/processor/internal/api/httpapi"
	"github.com/turnfold/turnfold/processor/internal/api/live"
)

const (
	// maxHeaderBytes leaves room for the longest token.
	maxHeaderBytes = 64 << 10
	// apiStopTimeout is how long a stop waits for readers to take the end of their streams.
	apiStopTimeout = 2 * time.Second
)

// APIOptions say where the HTTP API listens. [Options.TLS] secures it as it does the embedded server.
type APIOptions struct {
	// Address is HOST:PORT, where port 0 picks a free one. Empty serves no API.
	Address string
	// AnyPort picks a free port if that of Address is taken.
	AnyPort bool
}

type apiState struct {
	relay *live.Relay
	url   string
}

// APIURL is where the HTTP API is served, or "".
func (s *Service) APIURL() string { return s.api.url }

// startRelay must run after s.queries is set, and before the partitions start.
// An instance relays its users' chunks even if it serves no API.
func (s *Service) startRelay(running context.Context) error {
	conn, err := s.dial("deltas")
	if err != nil {
		return err
	}
	s.api.relay = live.NewRelay(conn, s.queries)
	s.env.Observer = s.api.relay
	return s.api.relay.Start(running)
}

func (s *Service) startAPI(_, running context.Context) error {
	if s.options.API.Address == "" {
		return nil
	}
	handler, err := s.apiHandler()
	if err != nil {
		return err
	}
	listener, url, err := listenForAPI(s.options.API, s.options.TLS)
	if err != nil {
		return err
	}
	requests, endRequests := context.WithCancelCause(context.WithoutCancel(running))
	server := &http.Server{
		Handler: handler, BaseContext: func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: log.New(s.options.Log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute}), "", 0),
	}
	s.api.url = url
	s.background.Go(func() { _ = server.Serve(listener) }) // it ends at Shutdown
	s.background.Go(func() {
		<-running.Done()
		endRequests(httpapi.ErrStopping)
		ctx, cancel := context.WithTimeout(context.Background(), apiStopTimeout)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close() // only slow readers are left
		}
	})
	return nil
}

func (s *Service) apiHandler() (http.Handler, error) {
	conn, err := s.dial("HTTP API")
	if err != nil {
		return nil, err
	}
	js, err := client.JetStream(conn)
	if err != nil {
		return nil, err
	}
	console, err := s.consoleOptions()
	if err != nil {
		return nil, err
	}
	namespace := s.options.Settings.Namespace
	publisher := client.New(conn, client.Options{Namespace: namespace, SendTimeout: 10 * time.Second})
	s.atClose(publisher.Close)
	return httpapi.New(httpapi.Options{
		Settings: s.Settings, Verifier: s.verifier, Client: publisher, Relay: s.api.relay, Queries: s.queries, Console: console,
		Feed: feed.New(conn, js, namespace, s.streams.On(conn).Events), WorkerPresent: s.workerPresent, WorkerActive: s.workers.Active,
		Overloaded: s.overloaded.Load, Log: s.options.Log,
	}), nil
}

func listenForAPI(o APIOptions, t TLS) (listener net.Listener, url string, err error) {
	host, _, err := net.SplitHostPort(o.Address)
	if err != nil {
		return nil, "", fmt.Errorf("cannot serve the API on %q: give --api as HOST:PORT, such as 127.0.0.1:8480", o.Address)
	}
	var certificate tls.Certificate
	switch {
	case t.CertFile != "" && t.KeyFile != "":
		certificate, err = tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, "", fmt.Errorf("cannot use --tls-cert and --tls-key: %w", err)
		}
	case t.CertFile != "" || t.KeyFile != "":
		return nil, "", errors.New("--tls-cert and --tls-key go together")
	case !t.Insecure && !settings.IsLoopback(host):
		return nil, "", fmt.Errorf("serving the API on %s would expose tokens and conversations to the network: "+
			"give --tls-cert and --tls-key, or --insecure if something else encrypts the traffic", o.Address)
	}
	listener, err = net.Listen("tcp", o.Address)
	if err != nil && o.AnyPort {
		listener, err = net.Listen("tcp", net.JoinHostPort(host, "0"))
	}
	if err != nil {
		return nil, "", fmt.Errorf("cannot serve the API: %w; stop what uses the port, or choose another with --api", err)
	}
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if t.CertFile == "" {
		return listener, "http://" + address.String(), nil
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	return tls.NewListener(listener, config), "https://" + address.String(), nil
}
