package tools

import (
	"context"
	stdjson "encoding/json" // the MCP library's encoder
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// The MCP library gives these codes to failures of its own.
const (
	codeClosing  = -32004
	codeRejected = -32005
)

func (s *server) idempotent(ctx context.Context, tool string) bool {
	s.await(ctx) // a runner that has just started has no list yet
	list := s.listing.Load()
	return list != nil && list.idempotent[tool]
}

func (s *server) call(ctx context.Context, call *events.Event) (string, *failure) {
	current := s.await(ctx)
	if current == nil {
		return "", unreachable(nil)
	}
	current.calls.Add(1)
	defer current.calls.Add(-1)
	meta := mcp.Meta{
		"turnfold/userId": call.UserID, "turnfold/role": call.Role, "turnfold/dataScope": call.DataScope,
		"turnfold/sessionId": call.SessionID, "turnfold/idempotencyKey": call.ID,
	}
	if trace := client.Trace(ctx); trace != "" {
		meta[events.TraceHeader] = trace
	}
	var post postOutcome
	result, err := current.CallTool(context.WithValue(ctx, postKey{}, &post), &mcp.CallToolParams{
		Meta: meta, Name: call.Name, Arguments: stdjson.RawMessage(call.Arguments),
	})
	// The next call must not meet this session, and a dead child can take a while to be reaped.
	if (post.sessionLost.Load() || errors.Is(err, mcp.ErrConnectionClosed)) && s.session.CompareAndSwap(current, nil) {
		current.abandon(errors.New("the session ended during a call"))
	}
	refusal, isRefusal := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil:
		return resultText(result), nil
	case ctx.Err() != nil:
		return "", unanswered(ctx, nil)
	case s.config.URL != "" && !post.reached.Load():
		return "", unreachable(err)
	case isRefusal && refusal.Code != codeClosing && refusal.Code != codeRejected:
		return client.ToolError(shorten(refusal.Message, maxErrorBytes)), nil
	}
	return "", unanswered(ctx, err)
}

// resultText is a result as a model can read it, which is as text alone.
func resultText(result *mcp.CallToolResult) string {
	if len(result.InputRequests) > 0 || result.RequestState != "" {
		return client.ToolError("the tool asked for more input during the call, which cannot be given")
	}
	var parts []string
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, content.Text)
		case *mcp.ResourceLink:
			parts = append(parts, content.URI)
		case *mcp.EmbeddedResource:
			if resource := content.Resource; resource != nil && resource.Text != "" {
				parts = append(parts, resource.Text)
			} else {
				parts = append(parts, "[a file, which cannot be shown]")
			}
		case *mcp.ImageContent:
			parts = append(parts, "[a picture, which cannot be shown]")
		case *mcp.AudioContent:
			parts = append(parts, "[a recording, which cannot be shown]")
		}
	}
	text := strings.Join(parts, "\n")
	if text == "" && result.StructuredContent != nil {
		structured, err := json.Marshal(result.StructuredContent, json.Deterministic(true))
		if err != nil {
			return client.ToolError(fmt.Sprintf("the tool ran, but its result cannot be read: %v", err))
		}
		text = string(structured)
	}
	if result.IsError {
		return client.ToolError(shorten(text, maxErrorBytes))
	}
	return text
}
