package broker

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/turnfold/turnfold/policies/settings"
)

// TLS secures the listener. Beyond loopback it needs a certificate or Insecure.
type TLS struct {
	CertFile, KeyFile string
	// Insecure accepts that tokens and text cross the network unencrypted.
	Insecure bool
}

func listenOn(config *server.Options, address string, t TLS) error {
	host, portText, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return fmt.Errorf("cannot listen on %q: write HOST:PORT, such as 127.0.0.1:4222", address)
	}
	config.Host, config.Port = host, int(port)
	if port == 0 {
		config.Port = server.RANDOM_PORT
	}
	switch {
	case t.CertFile != "" && t.KeyFile != "":
		config.TLSConfig, err = server.GenTLSConfig(&server.TLSConfigOpts{CertFile: t.CertFile, KeyFile: t.KeyFile})
		if err != nil {
			return fmt.Errorf("cannot use --tls-cert and --tls-key: %w", err)
		}
		config.TLSTimeout = authTimeout.Seconds()
	case t.CertFile != "" || t.KeyFile != "":
		return errors.New("--tls-cert and --tls-key go together")
	case !t.Insecure && !settings.IsLoopback(host):
		return fmt.Errorf("listening on %s would expose tokens and conversations to the network: give --tls-cert and --tls-key, or --insecure if something else encrypts the traffic", address)
	}
	return nil
}

// checkPort fails before the server spends time on recovering its streams.
func checkPort(config *server.Options) error {
	address := net.JoinHostPort(config.Host, strconv.Itoa(max(config.Port, 0)))
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%s is already in use: stop what listens there, choose another port with --listen, or use that NATS server with --nats", address)
	} else if err != nil {
		return fmt.Errorf("cannot use --listen: %w", err)
	}
	return listener.Close()
}
