package processor

import (
	"fmt"
	"net"
	"net/http"
	"time"
)

// serveHTTP answers /healthz while the process lives, /readyz while it works, and /metrics.
func (s *Service) serveHTTP() error {
	if s.options.HTTP == "" {
		return nil
	}
	listener, err := net.Listen("tcp", s.options.HTTP)
	if err != nil {
		return fmt.Errorf("cannot serve health and metrics: %w; stop what uses the port, or choose another with --http", err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := s.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ready")
	})
	mux.Handle("GET /metrics", s.metrics.Handler(func() bool { return s.Ready() == nil }))
	s.http, s.httpAddress = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}, listener.Addr().String()
	go func() { _ = s.http.Serve(listener) }() // ends at Close
	return nil
}
