package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// connect stands for the start of each program below.
func connect() *client.Client {
	c, err := client.Connect("nats://127.0.0.1:4222", client.Options{Token: os.Getenv("TURNFOLD_TOKEN")})
	if err != nil {
		log.Fatal(err)
	}
	return c
}

func ExampleClient_Ask() {
	c := connect()
	defer c.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	reply, err := c.Ask(ctx, "ayu", client.UserTurn("orders", "Has ORD-7731 shipped?"))
	if _, handedOver := errors.AsType[*client.HandoffError](err); handedOver {
		fmt.Println("A person will be with you shortly.")
	} else if err != nil {
		fmt.Println("Sorry:", err)
	} else {
		fmt.Println(reply.Content)
	}
}

func ExampleClient_AskStreaming() {
	c := connect()
	defer c.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	_, err := c.AskStreaming(ctx, "ayu", client.UserTurn("orders", "Cancel ORD-7731."), func(e *events.Event) {
		switch {
		case e.Type == events.Delta && e.Index == 0:
			fmt.Print("\n", e.Text) // a screen that can would also take back any unfinished text
		case e.Type == events.Delta:
			fmt.Print(e.Text)
		case e.Type == events.ApprovalRequested:
			if err := c.Send(ctx, "ayu", client.Deny(e.SessionID, e.CallID, "not from this app")); err != nil {
				log.Print(err)
			}
		}
	})
	if err != nil {
		fmt.Println("Sorry:", err)
	}
}

// A channel that must miss no reply sends with the platform's own message id, and delivers apart.
func ExampleClient_Deliver() {
	c := connect()
	defer c.Close()
	ctx := context.Background()

	turn := client.UserTurn("", "Has ORD-7731 shipped?")
	turn.ID, turn.Channel = "wa-8841", "whatsapp"
	if err := c.Send(ctx, "ayu", turn); err != nil {
		log.Print(err)
	}
	log.Print(c.Deliver(ctx, "whatsapp", client.ConsumeOptions{}, func(_ context.Context, e *events.Event) error {
		if e.Type == events.Reply {
			fmt.Printf("to %s: %s\n", e.UserID, e.Content)
		}
		return nil
	}))
}

func ExampleClient_WorkStreaming() {
	c := connect()
	defer c.Close()

	log.Print(c.WorkStreaming(context.Background(), client.ConsumeOptions{}, func(_ context.Context, _ *events.Event, stream *client.Stream) (client.Answer, error) {
		for _, word := range []string{"It ", "ships ", "today."} {
			_, _ = stream.WriteString(word)
		}
		return client.Answer{FinishReason: "stop"}, nil // its text is what was written
	}))
}

func ExampleClient_RunTools() {
	c := connect()
	defer c.Close()

	log.Print(c.RunTools(context.Background(), client.ConsumeOptions{}, func(_ context.Context, call *events.Event) (string, error) {
		if call.Name != "find_order" {
			return "", client.Permanent(errors.New("no such tool"))
		}
		return `{"status":"shipped"}`, nil
	}))
}

func ExampleClient_DeliverToAgents() {
	c := connect()
	defer c.Close()

	log.Print(c.DeliverToAgents(context.Background(), client.ConsumeOptions{}, func(ctx context.Context, e *events.Event) error {
		if e.Type != events.Handoff || e.State != events.StateWaiting {
			return nil
		}
		fmt.Println(e.UserID, "needs a person:", e.Summary)
		greeting := client.HumanTurn(e.SessionID, "Dewi", "Hello, Dewi here. Let me have a look.")
		greeting.ID = "greet:" + e.ID // so that a redelivery does not greet twice
		return c.Send(ctx, e.UserID, greeting)
	}))
}

func ExampleDraft() {
	var draft client.Draft
	for _, e := range []*events.Event{
		{Type: events.Delta, CauseID: "m1", Attempt: 1, Index: 0, Text: "It ships"},
		// The delta with the index 1 is lost.
		{Type: events.Delta, CauseID: "m1", Attempt: 1, Index: 2, Text: " Friday"},
		{Type: events.Reply, Content: "It ships on Friday."},
	} {
		if delta := draft.Add(e); delta != nil {
			fmt.Printf("%d %q\n", delta.Index, delta.Text)
		}
	}
	// Output:
	// 0 "It ships"
	// 1 " on Friday."
}
