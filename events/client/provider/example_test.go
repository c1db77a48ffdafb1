package provider_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client/provider"
)

func ExampleFormat_Request() {
	window := &events.Event{Type: events.Window, Request: []byte(`{"messages":[{"role":"user","content":"Halo"}]}`)}
	body, err := provider.Anthropic.Request(window, provider.Options{Model: "claude-haiku-4-5"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("POST /v1%s\n%s", provider.Anthropic.Path(), body)
	// Output:
	// POST /v1/messages
	// {"max_tokens":4096,"messages":[{"role":"user","content":[{"cache_control":{"type":"ephemeral"},"text":"Halo","type":"text"}]}],"model":"claude-haiku-4-5"}
}

func ExampleFormat_ReadAnswer() {
	body := strings.NewReader(`data: {"choices":[{"delta":{"content":"It ships "}}]}

data: {"choices":[{"delta":{"content":"today."},"finish_reason":"stop"}]}
`)
	// A worker passes its client.Stream in place of os.Stdout.
	answer, err := provider.Chat.ReadAnswer(body, os.Stdout)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf(" (%s)", answer.FinishReason)
	// Output: It ships today. (stop)
}
