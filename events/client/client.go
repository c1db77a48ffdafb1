// Package client is the Go SDK for Turnfold. It sends commands, awaits replies,
// and runs workers, tool runners and channels.
//
// [Client.Send] returns once the broker has stored a command, and retries with
// the same id until then, so the command takes effect once. Commands of one user
// are stored in the order of the calls. Under load, the client groups commands
// into atomic batches by itself.
//
// [Client.Ask] and [Client.AskStreaming] also wait for the command's answer.
// [UserTurn], [Cancel], [Approve] and the like make the commands.
//
// [Client.Work], [Client.WorkStreaming], [Client.RunTools], [Client.Deliver] and
// [Client.DeliverToAgents] take events from the processor's durable consumers, at least
// once each, and share them with every other client that does the same. Package
// provider turns a window into the request of a model's API.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nuid"

	"github.com/turnfold/turnfold/events"
)

var (
	// ErrClosed means that the client or its connection was closed.
	ErrClosed = errors.New("the Turnfold client is closed")
	// ErrRefused means that the broker did not store a command because the inbox
	// is full or its user has too many waiting. It may be sent again later.
	ErrRefused = errors.New("the inbox refused the command")
	// ErrUnconfirmed means that the broker never answered, so a command may or
	// may not be stored. Sending it again with the same id is safe.
	ErrUnconfirmed = errors.New("the broker did not confirm the command")

	errBadUser = events.Reject(events.CodeInvalid, "a user id must have 1 to %d bytes", events.MaxIDBytes)
)

// Options configure a [Client]. Only a token is required.
type Options struct {
	// Token is the JWT that every command carries.
	Token string
	// TokenSource replaces Token where tokens expire. It is called for every
	// command and connection attempt, concurrently, so it must be quick.
	TokenSource func() string
	// Namespace is the processor's namespace setting.
	Namespace events.Namespace
	// SendTimeout is how long a command is retried. The default is 30 seconds.
	SendTimeout time.Duration
	// OnError hears of faults that the client works around, such as a handler's
	// error or a lost consumer. It is called concurrently.
	OnError func(error)
}

// Client talks to one Turnfold installation. It is safe for concurrent use, and
// one shared client batches better than many.
type Client struct {
	conn      *nats.Conn
	ownsConn  bool
	options   Options
	route     string
	publisher *publisher
	// chunksForbidden is set once the broker has refused this connection a chunk.
	chunksForbidden *atomic.Bool
	// streaming counts the answers that are being written.
	streaming *atomic.Int64
}

// Connect dials NATS and reconnects for as long as the client is open. It
// offers the JWT as the connection token, which the embedded broker expects,
// unless url or natsOptions hold other credentials.
func Connect(url string, options Options, natsOptions ...nats.Option) (*Client, error) {
	natsOptions = append([]nats.Option{
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { options.report(err) }),
	}, natsOptions...)
	if !strings.Contains(url, "@") {
		natsOptions = append(natsOptions, options.offerToken)
	}
	conn, err := nats.Connect(url, natsOptions...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	c := New(conn, options)
	c.ownsConn = true
	return c, nil
}

// New makes a client on a connection that stays the caller's to close.
func New(conn *nats.Conn, options Options) *Client {
	options.SendTimeout = cmp.Or(options.SendTimeout, 30*time.Second)
	return &Client{conn: conn, options: options, publisher: startPublisher(conn), chunksForbidden: &atomic.Bool{}, streaming: &atomic.Int64{}}
}

// WithToken returns a view of the client whose commands carry another token,
// for a gateway that forwards its users' own. It shares the connection and the
// batches, so closing either closes both.
func (c *Client) WithToken(token string) *Client {
	return c.WithTokenSource(func() string { return token })
}

// WithTokenSource is [Client.WithToken] for tokens that expire.
func (c *Client) WithTokenSource(source func() string) *Client {
	view := *c
	view.options.TokenSource = source
	return &view
}

// OnRoute returns a view of the client whose Listen and Ask hear one route only:
// a channel's name, or [events.RouteWorker], [events.RouteTool] or [events.RouteAgent],
// which is all that those scopes may hear.
func (c *Client) OnRoute(route string) *Client {
	view := *c
	view.route = route
	return &view
}

// Token returns the JWT that a command sent now would carry.
func (c *Client) Token() string { return c.options.token() }

// Conn returns the NATS connection.
func (c *Client) Conn() *nats.Conn { return c.conn }

// Close waits until each command already sent is stored or has failed, then
// closes the connection if [Connect] made it.
func (c *Client) Close() {
	c.publisher.close()
	if c.ownsConn {
		c.conn.Close()
	}
}

// Send stores a command in a user's inbox. A nil error means stored, not
// accepted: the processor may still answer with a rejected event, which
// [Client.Ask] waits for. An invalid command gives an [events.Rejection] at once.
//
// A command without an id gets a fresh one. To retry across restarts, use an id
// of your own, such as the chat platform's message id. If ctx ends first, the
// command may still be stored.
func (c *Client) Send(ctx context.Context, user string, command events.Command) error {
	_, err := c.Store(ctx, user, command)
	return err
}

// Store is [Client.Send], and also returns the command's sequence in the inbox. If a retry
// stored it twice, that is the sequence of the later copy, which the processor ignores.
func (c *Client) Store(ctx context.Context, user string, command events.Command) (seq uint64, err error) {
	stored := make(chan error, 1)
	o, err := c.prepare(ctx, user, &command, func(err error) { stored <- err })
	if err != nil {
		return 0, err
	}
	if err := c.publisher.enqueue(ctx, o); err != nil {
		return 0, err
	}
	select {
	case err := <-stored:
		return o.seq, err
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}

// SendAsync is [Client.Send] without the wait. It blocks only while the queue is
// full, until ctx ends. If it returns nil, done is called once with the outcome;
// done runs on the goroutine that publishes, so it must neither block nor send.
func (c *Client) SendAsync(ctx context.Context, user string, command events.Command, done func(error)) error {
	o, err := c.prepare(ctx, user, &command, done)
	if err != nil {
		return err
	}
	return c.publisher.enqueue(ctx, o)
}

func (c *Client) prepare(ctx context.Context, user string, command *events.Command, done func(error)) (*outgoing, error) {
	if user == "" || len(user) > events.MaxIDBytes {
		return nil, errBadUser
	}
	if command.ID == "" {
		command.ID = nuid.Next()
	}
	if rejection := command.Validate(); rejection != nil {
		return nil, rejection
	}
	body, err := command.Encode()
	if err != nil {
		return nil, err
	}
	if len(body) > events.MaxCommandBytes {
		return nil, events.Reject(events.CodeTooLarge, "the command has %d bytes as JSON and the limit is %d; shorten it", len(body), events.MaxCommandBytes)
	}
	return &outgoing{
		subject:       c.options.Namespace.In(user),
		authorization: events.BearerPrefix + c.options.token(),
		trace:         Trace(ctx),
		body:          body,
		deadline:      time.Now().Add(c.options.SendTimeout),
		done:          done,
	}, nil
}

func (o *Options) token() string {
	if o.TokenSource != nil {
		return o.TokenSource()
	}
	return o.Token
}

func (o *Options) offerToken(n *nats.Options) error {
	if n.User == "" && n.UserInfo == nil && n.Token == "" && n.TokenHandler == nil && n.Nkey == "" && n.UserJWT == nil {
		n.TokenHandler = o.token
	}
	return nil
}

func (o *Options) report(err error) {
	if o.OnError != nil {
		o.OnError(err)
	}
}
