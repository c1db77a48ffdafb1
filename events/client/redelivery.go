package client

import (
	"context"

	"github.com/turnfold/turnfold/events"
)

// RunToolsOnce is [Client.RunTools] for tools that must not be repeated blindly. It retries
// nothing, so tool reports a failure in its result. redelivered says that the broker has given
// the call out before, and so that a runner may have started it.
func (c *Client) RunToolsOnce(ctx context.Context, options ConsumeOptions, tool func(ctx context.Context, call *events.Event, redelivered bool) string) error {
	result := func(e *events.Event, text string) *events.Command {
		return &events.Command{Type: events.CommandTurn, Role: events.RoleTool, ToolCallID: e.CallID, Content: events.Text(text)}
	}
	options.MaxAttempts = 1
	return c.consume(ctx, events.ToolsConsumer, options, role{
		handle: func(ctx context.Context, d *delivery) (*events.Command, error) {
			return result(d.event, tool(ctx, d.event, d.meta.NumDelivered > 1)), nil
		},
		giveUp: func(e *events.Event, reason string) *events.Command {
			return result(e, ToolError("the call may have taken effect, but its result is lost: "+reason))
		},
	})
}

// ToolError is the result that tells a model of a failed call.
func ToolError(reason string) string {
	return string(events.AppendString([]byte(`{"error":`), reason)) + "}"
}
