// Package broker runs the embedded NATS server.
//
// The processor has the JetStream account to itself. Every outside connection
// gets an account of its own, which imports only what the connection's token
// allows. Subject permissions alone would not do: in a shared account a
// subscription to _INBOX.> hears other clients' deliveries, and a chosen reply
// subject makes the server write wherever the publisher likes.
package broker

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
)

// MaxBatchMessages is the most that one atomic batch can hold.
const MaxBatchMessages = 5000

const (
	// The account's name is part of the store's paths and keys, so it never changes.
	processorAccount = "TURNFOLD"
	// inboxPrefix keeps replies to the processor out of _INBOX.>, which operators import.
	inboxPrefix = "_TURNFOLD"

	maxBatchesPerStream = 1000
	maxSubscriptions    = 100_000
	authTimeout         = 5 * time.Second
)

// Verifier checks connection tokens. [issuers.Verifier] is one.
type Verifier interface {
	Verify(token string, at time.Time) (*identity.Principal, error)
}

// Options configure the server.
type Options struct {
	// Dir is the installation's folder. The server owns Dir/data.
	Dir string
	// Listen is HOST:PORT, by default 127.0.0.1:4222. Port 0 picks a free one.
	Listen    string
	TLS       TLS
	Namespace events.Namespace
	// Channels are the configured ones, whose durables an ops token cannot delete.
	Channels []string
	StoreKey []byte
	// Fsync makes every acknowledgement wait for the disk.
	Fsync    bool
	Verifier Verifier
	Log      zerolog.Logger
}

// Broker is a running server.
type Broker struct {
	server   *server.Server
	lock     *flock.Flock
	auth     *authenticator
	proxy    *nats.Conn // serves proxyPrefix and the refusals
	refusals *refusals
	url      string
}

// Start returns once the stored streams are recovered and clients can connect.
func Start(o Options) (*Broker, error) {
	config, err := serverOptions(o)
	if err != nil {
		return nil, err
	}
	b := &Broker{auth: newAuthenticator(o, rand.Text())}
	b.lock, err = claimFolder(config.StoreDir, o.StoreKey)
	if err != nil {
		return nil, err
	}
	config.CustomClientAuthentication = b.auth
	if err := b.start(o, config); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *Broker) start(o Options, config *server.Options) (err error) {
	defer close(b.auth.opened)
	if err := checkPort(config); err != nil {
		return err
	}
	b.server, err = server.NewServer(config)
	if err != nil {
		return fmt.Errorf("cannot set up the NATS server: %w", err)
	}
	log := &serverLog{log: o.Log}
	b.server.SetLoggerV2(log, false, false, false)
	b.auth.home, err = b.server.LookupAccount(processorAccount)
	if err != nil {
		return err
	}
	started := guardStart(o)
	b.server.Start()
	started()
	address, listening := b.server.Addr().(*net.TCPAddr)
	if fatal := log.fatal.Load(); fatal != nil || !listening {
		return fmt.Errorf("cannot start the NATS server: %s", *cmp.Or(fatal, new("it is not listening")))
	}
	b.url = clientURL(config, address)
	b.proxy, err = b.Connect(nats.Name("turnfold consumer proxy"))
	if err != nil {
		return err
	}
	b.refusals, err = newRefusals(b.auth.home, b.proxy, o.Namespace)
	if err != nil {
		return err
	}
	b.auth.accounts, err = newAccounts(b.server, b.auth.home, b.proxy, o)
	return err
}

func serverOptions(o Options) (*server.Options, error) {
	if o.Verifier == nil || len(o.StoreKey) == 0 {
		return nil, errors.New("the NATS server needs a verifier and a store key")
	}
	config := &server.Options{}
	// The server has no other way to declare an account with JetStream before it starts.
	if err := config.ProcessConfigString("accounts { " + processorAccount + " { jetstream: enabled } }"); err != nil {
		return nil, err
	}
	config.ServerName, config.NoSigs = "turnfold", true
	config.JetStream, config.StoreDir, config.SyncAlways = true, dataFolder(o.Dir), o.Fsync
	config.JetStreamKey, config.JetStreamCipher = hex.EncodeToString(o.StoreKey), server.AES
	config.DisableJetStreamBanner = true
	config.JetStreamLimits = server.JSLimitOpts{
		MaxBatchSize:              MaxBatchMessages,
		MaxBatchInflightPerStream: maxBatchesPerStream,
		// Batches left open in the inbox must not use up the processor's share.
		MaxBatchInflightTotal: 16 * maxBatchesPerStream,
	}
	config.MaxControlLine = issuers.MaxTokenBytes + 4096 // CONNECT carries the token
	config.MaxSubs = maxSubscriptions
	config.AuthTimeout = authTimeout.Seconds()
	return config, listenOn(config, cmp.Or(o.Listen, "127.0.0.1:4222"), o.TLS)
}

func clientURL(config *server.Options, address *net.TCPAddr) string {
	u := url.URL{Scheme: "nats", Host: net.JoinHostPort(config.Host, fmt.Sprint(address.Port))}
	if address.IP.IsUnspecified() {
		u.Host = net.JoinHostPort("127.0.0.1", u.Port())
	}
	if config.TLSConfig != nil {
		u.Scheme = "tls"
	}
	return u.String()
}

// Connect opens an in-process connection to the JetStream account, with all rights.
func (b *Broker) Connect(opts ...nats.Option) (*nats.Conn, error) {
	own := []nats.Option{nats.InProcessServer(b.server), nats.Token(b.auth.secret), nats.CustomInboxPrefix(inboxPrefix)}
	return nats.Connect("", append(own, opts...)...)
}

// Reconfigure follows a reload. It replaces [Options.Channels] for new connections, and
// closes each connection whose token the verifier no longer takes for the same holder.
func (b *Broker) Reconfigure(channels []string) {
	b.auth.accounts.reconfigure(channels, b.auth.verifier)
}

// URL is where outside clients connect.
func (b *Broker) URL() string { return b.url }

// Close stops the server, flushes its files and frees the folder.
func (b *Broker) Close() {
	if b.proxy != nil {
		b.proxy.Close()
	}
	if b.server != nil {
		b.server.Shutdown()
		b.server.WaitForShutdown()
	}
	_ = b.lock.Unlock() // it ends with the process anyway
}
