package client

import (
	"net"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// domainDialer carries a JetStream domain in a connection's options, which have no field
// for one, so that it also reaches every connection that is made from a copy of them.
type domainDialer struct {
	nats.CustomDialer
	domain string
}

// InDomain is the connection option for streams that are in another JetStream domain
// than the server that the connection goes to, as they are behind a leaf node.
// Put it after any option that sets a dialer or a timeout.
func InDomain(domain string) nats.Option {
	return func(o *nats.Options) error {
		dialer := o.CustomDialer
		if dialer == nil {
			dialer = &net.Dialer{Timeout: o.Timeout}
		}
		o.CustomDialer = domainDialer{dialer, domain}
		return nil
	}
}

// APIPrefix starts the subjects of JetStream's API on a connection, following [InDomain].
func APIPrefix(conn *nats.Conn) string {
	if dialer, ok := conn.Opts.CustomDialer.(domainDialer); ok {
		return "$JS." + dialer.domain + ".API."
	}
	return jetstream.DefaultAPIPrefix
}

// JetStream is like [jetstream.New], but follows [InDomain].
func JetStream(conn *nats.Conn, options ...jetstream.JetStreamOpt) (jetstream.JetStream, error) {
	if dialer, ok := conn.Opts.CustomDialer.(domainDialer); ok {
		return jetstream.NewWithDomain(conn, dialer.domain, options...)
	}
	return jetstream.New(conn, options...)
}
