package upgrade

import (
	"maps"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
)

// fields are a command as JSON, so that no change of a Go type changes what is sent.
type fields map[string]any

// client acts in every role, by the wire protocol alone.
type client struct {
	t       *testing.T
	url     string
	signing []byte
	ops     *nats.Conn
	heard   *nats.Subscription
}

func connect(t *testing.T, url, dir string) *client {
	c := &client{t: t, url: url, signing: must(keyfile.Signing(dir))}
	c.ops = must(nats.Connect(url, nats.Token(c.token(identity.Ops)), nats.NoReconnect()))
	t.Cleanup(c.ops.Close)
	c.heard = must(c.ops.SubscribeSync("turnfold.out.>"))
	check(c.ops.Flush())
	return c
}

func (c *client) token(kind identity.Kind) string {
	return must(issuers.Mint(c.signing, issuers.Grant{Services: []identity.Kind{kind}}, time.Hour))
}

func (c *client) send(kind identity.Kind, user string, command fields) {
	conn := must(nats.Connect(c.url, nats.Token(c.token(kind))))
	defer conn.Close()
	must(must(jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute))).PublishMsg(c.t.Context(), &nats.Msg{
		Subject: events.DefaultNamespace.In(user), Data: must(json.Marshal(command)),
		Header: nats.Header{"Authorization": {"Bearer " + c.token(kind)}},
	}))
}

// do sends a command and returns the event of the wanted type that it causes.
func (c *client) do(kind identity.Kind, user string, want events.Type, command fields) *events.Event {
	c.t.Helper()
	c.send(kind, user, command)
	for {
		m, err := c.heard.NextMsg(time.Minute)
		if err != nil {
			c.t.Fatalf("no %s for %v: %v", want, command["id"], err)
		}
		switch e := must(events.DecodeEvent(m.Data)); {
		case e.CauseID != command["id"] || e.UserID != user:
		case e.Type == want:
			return e
		case e.Type == events.Rejected:
			c.t.Fatalf("%v was rejected as %s: %s", command["id"], e.Code, e.Message)
		}
	}
}

func turn(id, session, role string, content any, more ...fields) fields {
	command := fields{"type": "turn", "id": id, "sessionId": session, "role": role, "content": content}
	for _, extra := range more {
		maps.Copy(command, extra)
	}
	return command
}

func (c *client) say(user, session, id string, content any, more ...fields) *events.Event {
	c.t.Helper()
	return c.do(identity.Channel, user, events.Window, turn(id, session, "user", content, more...))
}

func (c *client) answer(user, session, replyTo, text string, more ...fields) *events.Event {
	c.t.Helper()
	return c.do(identity.Worker, user, events.Reply, turn("re-"+replyTo, session, "assistant", text, append(more, fields{"replyTo": replyTo})...))
}

func (c *client) call(user, replyTo string, want events.Type, tool, arguments string) *events.Event {
	c.t.Helper()
	return c.do(identity.Worker, user, want, turn("re-"+replyTo, "default", "assistant", nil, fields{
		"replyTo":    replyTo,
		"tool_calls": []fields{{"id": "call-" + replyTo, "type": "function", "function": fields{"name": tool, "arguments": arguments}}},
	}))
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
