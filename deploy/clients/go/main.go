// This program shows the Go SDK in three roles at once: a streaming worker with a toy
// model, a tool runner, and a channel that asks one question. Start
// "turnfold serve --config deploy/configs/support.yaml", and then:
//
//	WORKER_TOKEN=$(turnfold token --scope worker) TOOL_TOKEN=$(turnfold token --scope tool) \
//	CHANNEL_TOKEN=$(turnfold token --scope channel) go run ./deploy/clients/go
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, finish := context.WithTimeout(context.Background(), 30*time.Second)
	defer finish()
	group, ctx := errgroup.WithContext(ctx)
	start := func(tokenVariable string, role func(*client.Client) error) {
		group.Go(func() error {
			c, err := client.Connect(cmp.Or(os.Getenv("TURNFOLD_NATS"), nats.DefaultURL), client.Options{Token: os.Getenv(tokenVariable)})
			if err != nil {
				return fmt.Errorf("%s: %w", tokenVariable, err)
			}
			defer c.Close()
			return role(c)
		})
	}

	start("WORKER_TOKEN", func(c *client.Client) error { return c.WorkStreaming(ctx, client.ConsumeOptions{}, model) })
	start("TOOL_TOKEN", func(c *client.Client) error { return c.RunTools(ctx, client.ConsumeOptions{}, tool) })
	start("CHANNEL_TOKEN", func(c *client.Client) error {
		_, err := c.AskStreaming(ctx, "ayu", client.UserTurn("orders", "Where is ORD-7731?"), func(e *events.Event) {
			fmt.Print(e.Text) // only a delta has any
		})
		if err != nil {
			return err
		}
		fmt.Println()
		finish()
		return nil
	})
	return group.Wait()
}

// model calls a tool and then streams its result. A real one would post window.Request to
// an API, or use package provider for the other formats.
func model(_ context.Context, window *events.Event, stream *client.Stream) (client.Answer, error) {
	var request struct {
		Messages []struct {
			Role    events.Role    `json:"role"`
			Content events.Content `json:"content"`
		} `json:"messages"`
	}
	if err := json.Unmarshal(window.Request, &request); err != nil {
		return client.Answer{}, client.Permanent(err)
	}
	if last := request.Messages[len(request.Messages)-1]; last.Role == events.RoleTool {
		for word := range strings.SplitAfterSeq(last.Content.String(), " ") {
			_, _ = stream.WriteString(word) // it never fails
		}
		return client.Answer{FinishReason: "stop"}, nil
	}
	call := events.FunctionCall{Name: "read_order", Arguments: `{"id":"ORD-7731"}`}
	return client.Answer{ToolCalls: []events.ToolCall{{ID: "call_1", Function: call}}}, nil
}

func tool(_ context.Context, call *events.Event) (string, error) {
	var arguments struct {
		ID string `json:"id"`
		// The processor fills this in from the token, whatever the model wrote.
		User string `json:"user_id"`
	}
	if err := json.Unmarshal(call.Arguments, &arguments); err != nil {
		return "", client.Permanent(err)
	}
	return fmt.Sprintf("%s of %s ships today.", arguments.ID, arguments.User), nil
}
