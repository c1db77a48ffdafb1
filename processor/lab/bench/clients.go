package bench

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
)

const (
	outStream = "TURNFOLD_OUT"
	pollEvery = 10 * time.Millisecond
	// stallLimit is how long a wait may see no progress.
	stallLimit = time.Minute
	// ownTokens is how many users send their own JWT. Any more go through the channel's.
	ownTokens = 20_000
)

// clients are the outside of a system under test. They connect over TCP, as users' do.
type clients struct {
	channel, worker, ops *client.Client
	js                   jetstream.JetStream
	signing              []byte
	// senders share the channel's connection, each with its own token.
	senders map[string]*client.Client
	// windows is how many the turns sent so far must make.
	windows uint64
	failure atomic.Pointer[error]
}

func connect(url, dir string) (c *clients, err error) {
	c = &clients{senders: map[string]*client.Client{}}
	c.signing, err = keyfile.Signing(dir)
	if err != nil {
		return nil, err
	}
	for kind, into := range map[identity.Kind]**client.Client{identity.Channel: &c.channel, identity.Worker: &c.worker, identity.Ops: &c.ops} {
		options := client.Options{Token: c.mint(issuers.Grant{Services: []identity.Kind{kind}})}
		if *into, err = client.Connect(url, options, nats.ReconnectWait(50*time.Millisecond)); err != nil {
			return nil, err
		}
	}
	c.js, err = jetstream.New(c.ops.Conn())
	return c, err
}

func (c *clients) close() {
	c.channel.Close()
	c.worker.Close()
	c.ops.Close()
}

// note keeps the first error that a callback meets, for the next wait to return.
func (c *clients) note(err error) {
	if err != nil {
		c.failure.CompareAndSwap(nil, &err)
	}
}

func (c *clients) mint(grant issuers.Grant) string {
	token, err := issuers.Mint(c.signing, grant, 24*time.Hour)
	c.note(err)
	return token
}

// send publishes a turn with the token of whoever would send it.
func (c *clients) send(ctx context.Context, t turn) error {
	user := userID(t.user)
	name, grant := user, issuers.Grant{User: user}
	if kind, ok := map[events.Role]identity.Kind{events.RoleAssistant: identity.Worker, events.RoleTool: identity.Tool}[t.command.Role]; ok {
		name, grant = kind.String(), issuers.Grant{Services: []identity.Kind{kind}}
	} else if t.user >= ownTokens {
		name, grant = "channel", issuers.Grant{Services: []identity.Kind{identity.Channel}}
	}
	if c.senders[name] == nil {
		c.senders[name] = c.channel.WithToken(c.mint(grant))
	}
	if t.makesWindow() {
		c.windows++
	}
	return c.senders[name].SendAsync(ctx, user, t.command, c.note)
}

// push sends turns as fast as the broker takes them, and returns their number.
func (c *clients) push(ctx context.Context, turns workload) (n int, err error) {
	for t := range turns {
		if err := c.send(ctx, t); err != nil {
			return n, err
		}
		n++
	}
	return n, nil
}

// await polls until count reaches want.
func (c *clients) await(ctx context.Context, what string, want uint64, count func() (uint64, error)) error {
	var last uint64
	for progress := time.Now(); ; time.Sleep(pollEvery) {
		got, err := count()
		switch failure := c.failure.Load(); {
		case failure != nil:
			return *failure
		case err == nil && got >= want:
			return nil
		case got != last:
			last, progress = got, time.Now()
		case ctx.Err() != nil || time.Since(progress) > stallLimit:
			return errors.Join(fmt.Errorf("only %d of %d %s arrived", got, want, what), err, ctx.Err())
		}
	}
}

// counter counts the events that wait for a durable consumer.
func (c *clients) counter(ctx context.Context, durable string) func() (uint64, error) {
	return func() (uint64, error) {
		consumer, err := c.js.Consumer(ctx, outStream, durable)
		if err != nil {
			return 0, err
		}
		return consumer.CachedInfo().NumPending + consumer.CachedInfo().Delivered.Consumer, nil
	}
}

func (c *clients) awaitWindows(ctx context.Context) error {
	return c.await(ctx, "windows", c.windows, c.counter(ctx, events.WorkersConsumer))
}

// rate pushes turns into a running system and returns how many it folds a second.
func (c *clients) rate(ctx context.Context, turns workload) (float64, error) {
	start := time.Now()
	n, err := c.push(ctx, turns)
	if err == nil {
		err = c.awaitWindows(ctx)
	}
	return float64(n) / time.Since(start).Seconds(), err
}

// cause identifies a user turn, and so its window.
type cause struct {
	UserID  string `json:"userId"`
	CauseID string `json:"causeId"`
}

func (t turn) cause() cause { return cause{userID(t.user), t.command.ID} }

// watch hears the windows as the output stores them.
func (c *clients) watch(ctx context.Context, from jetstream.DeliverPolicy, hear func(cause)) (stop func(), err error) {
	config := jetstream.OrderedConsumerConfig{FilterSubjects: []string{events.DefaultNamespace.OutFilter(events.Window, "", "")}, DeliverPolicy: from}
	consumer, err := c.js.OrderedConsumer(ctx, outStream, config)
	if err != nil {
		return nil, err
	}
	consuming, err := consumer.Consume(func(m jetstream.Msg) {
		var window cause
		c.note(json.Unmarshal(m.Data(), &window))
		hear(window)
	}, jetstream.PullMaxBytes(8<<20))
	if err != nil {
		return nil, err
	}
	return func() { consuming.Stop(); <-consuming.Closed() }, nil
}

// verify checks that each user turn has exactly one window.
func (c *clients) verify(ctx context.Context, turns workload) error {
	seen := map[cause]int{}
	var heard atomic.Uint64
	stop, err := c.watch(ctx, jetstream.DeliverAllPolicy, func(window cause) { seen[window]++; heard.Add(1) })
	if err != nil {
		return err
	}
	err = c.await(ctx, "windows", c.windows, func() (uint64, error) { return heard.Load(), nil })
	stop()
	for t := range turns {
		if err == nil && t.command.Role == events.RoleUser && seen[t.cause()] != 1 {
			return fmt.Errorf("turn %v has %d windows", t.cause(), seen[t.cause()])
		}
	}
	return err
}
