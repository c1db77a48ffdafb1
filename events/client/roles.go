package client

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

// Answer is what a model said: text, tool calls or both.
type Answer struct {
	Text      string
	ToolCalls []events.ToolCall
	// ProviderData is a JSON object whose members, such as signed reasoning
	// blocks, go back to the model with this message.
	ProviderData jsontext.Value
	// Model, FinishReason and Usage are as in Chat Completions. The reply repeats them,
	// and Usage counts towards the user's daily limit.
	Model        string
	FinishReason string
	Usage        events.Usage
}

// Work answers windows and summary requests until ctx ends, and then returns
// nil. It needs a token of the worker scope. The model gets the event's Request.
// A free slot goes to the waiting user who has the fewest calls running.
//
// An error from model is retried with backoff, here or by another worker,
// unless it is [Permanent]. When a window is given up, its channel gets a
// failed event; when a summary request is, the extractive summary stays.
func (c *Client) Work(ctx context.Context, options ConsumeOptions, model func(context.Context, *events.Event) (Answer, error)) error {
	return c.consume(ctx, events.WorkersConsumer, options, c.workerRole(options.SkipSuperseded, func(ctx context.Context, d *delivery) (Answer, error) {
		return model(ctx, d.event)
	}))
}

// WorkStreaming is [Client.Work] for a model that writes its text to a [Stream] as it
// comes, so that the user reads along. An answer without Text has the text that was written.
//
// A window that can no longer be answered is skipped. If that happens during the call, as
// when the user cancels, the model's context ends. Should this process die, its windows go
// to another worker within ten seconds.
func (c *Client) WorkStreaming(ctx context.Context, options ConsumeOptions, model func(context.Context, *events.Event, *Stream) (Answer, error)) error {
	r := c.workerRole(true, func(ctx context.Context, d *delivery) (Answer, error) {
		stream := c.newStream(d)
		c.streaming.Add(1)
		defer c.streaming.Add(-1)
		answer, err := model(ctx, d.event, stream)
		answer.Text = cmp.Or(answer.Text, stream.end(err == nil))
		return answer, err
	})
	r.leased = true
	return c.consume(ctx, events.WorkersConsumer, options, r)
}

func (c *Client) workerRole(onlyAwaited bool, model func(context.Context, *delivery) (Answer, error)) role {
	handle := func(ctx context.Context, d *delivery) (*events.Command, error) {
		answer, err := model(ctx, d)
		if d.event.Type == events.SummaryRequested {
			return &events.Command{Type: events.CommandSummary, ReplyTo: d.event.CauseID, Text: answer.Text}, err
		}
		return &events.Command{
			Type: events.CommandTurn, Role: events.RoleAssistant, ReplyTo: d.event.CauseID,
			Content: events.Text(answer.Text), ToolCalls: answer.ToolCalls, ProviderData: answer.ProviderData,
			Model: answer.Model, FinishReason: answer.FinishReason, Usage: answer.Usage,
		}, err
	}
	if onlyAwaited {
		handle = c.whileAwaited(handle)
	}
	return role{handle: handle, fair: true, giveUp: func(e *events.Event, reason string) *events.Command {
		if e.Type != events.Window {
			return nil
		}
		return &events.Command{Type: events.CommandFail, ReplyTo: e.CauseID, Reason: reason}
	}}
}

// RunTools runs authorized tool calls until ctx ends, and then returns nil. It
// needs a token of the tool scope. The result, usually JSON, goes to the model.
//
// A call can come twice, so a tool with side effects uses the event's ID as its
// idempotency key. An error is retried with backoff unless it is [Permanent];
// when a call is given up, the model gets {"error": reason} as its result.
func (c *Client) RunTools(ctx context.Context, options ConsumeOptions, tool func(context.Context, *events.Event) (string, error)) error {
	result := func(e *events.Event, text string) *events.Command {
		return &events.Command{Type: events.CommandTurn, Role: events.RoleTool, ToolCallID: e.CallID, Content: events.Text(text)}
	}
	return c.consume(ctx, events.ToolsConsumer, options, role{
		handle: func(ctx context.Context, d *delivery) (*events.Command, error) {
			text, err := tool(ctx, d.event)
			return result(d.event, text), err
		},
		giveUp: func(e *events.Event, reason string) *events.Command {
			return result(e, string(events.AppendString([]byte(`{"error":`), reason))+"}")
		},
	})
}

// Deliver passes a channel's events, such as reply, failed and approval-requested, to
// deliver until ctx ends, and then returns nil. It needs a token of the channel
// scope, and misses nothing that happened while it was away. Deltas are not stored,
// so only [Client.Listen] hears those.
//
// An error is retried with backoff unless it is [Permanent]; an event that is
// given up is dropped. Retries and concurrency can reorder a user's events,
// whose Seq gives the true order.
func (c *Client) Deliver(ctx context.Context, channel string, options ConsumeOptions, deliver func(context.Context, *events.Event) error) error {
	return c.consume(ctx, events.ChannelConsumer(channel), options, delivering(deliver))
}

// DeliverToAgents is [Client.Deliver] for the desk where people answer customers. It needs
// a token of the agent scope, and passes on handoff, message and approval-requested events.
// Answer them with [HumanTurn], [HandToBot], [Approve] and [Deny].
func (c *Client) DeliverToAgents(ctx context.Context, options ConsumeOptions, deliver func(context.Context, *events.Event) error) error {
	return c.consume(ctx, events.AgentsConsumer, options, delivering(deliver))
}

func delivering(deliver func(context.Context, *events.Event) error) role {
	return role{
		handle: func(ctx context.Context, d *delivery) (*events.Command, error) { return nil, deliver(ctx, d.event) },
		giveUp: func(*events.Event, string) *events.Command { return nil },
	}
}
