// Package sdkcheck reads the requests and streams in ../testdata with the providers' own
// SDKs. It is a module of its own because those are slow to compile.
package sdkcheck

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	anthropicstream "github.com/anthropics/anthropic-sdk-go/packages/ssestream"
	"github.com/google/go-cmp/cmp"
	"github.com/openai/openai-go/v3"
	openaistream "github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// withoutKeys removes object members at any depth.
func withoutKeys(value any, keys ...string) any {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range keys {
			delete(value, key)
		}
		for _, member := range value {
			withoutKeys(member, keys...)
		}
	case []any:
		for _, item := range value {
			withoutKeys(item, keys...)
		}
	}
	return value
}

// lost returns what the SDK's type cannot hold of a request: it drops what it does not know.
func lost[Params any](request []byte, unknownToIt ...string) string {
	var want, got any
	must(0, json.Unmarshal(request, &want))
	// The SDKs set stream by the method that is called.
	withoutKeys(want, append(unknownToIt, "stream")...)
	var params Params
	must(0, json.Unmarshal(must(json.Marshal(want)), &params))
	must(0, json.Unmarshal(must(json.Marshal(params)), &got))
	return cmp.Diff(want, got)
}

func TestRequestsFitTheSDKsTypes(t *testing.T) {
	for file, check := range map[string]func([]byte) string{
		// These two are other providers' additions, which go back only because such a provider sent them.
		"chat.json": func(b []byte) string {
			return lost[openai.ChatCompletionNewParams](b, "reasoning_content", "extra_content")
		},
		"responses.json": func(b []byte) string { return lost[responses.ResponseNewParams](b) },
		"anthropic.json": func(b []byte) string { return lost[anthropic.MessageNewParams](b) },
	} {
		request := must(os.ReadFile("../testdata/" + file))
		if diff := check(request); diff != "" {
			t.Errorf("%s (-ours +theirs):\n%s", file, diff)
		}
		if check(bytes.Replace(request, []byte(`"text":`), []byte(`"txet":`), 1)) == "" {
			t.Errorf("%s: a misspelt field goes unnoticed", file)
		}
	}
}

func stream(file string) *http.Response {
	body := io.NopCloser(bytes.NewReader(must(os.ReadFile("../testdata/" + file))))
	return &http.Response{Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: body}
}

// expect compares with what the tests of package provider find in the same streams.
func expect(t *testing.T, err error, model, text, name, arguments string, prompt, cached, completion, reasoning int64) {
	t.Helper()
	const want = `big-1 Sebentar ya 👩‍💻 find_order {"id":"ORD-7731"} 30 20 9 4` + "\n"
	if got := fmt.Sprintln(model, text, name, arguments, prompt, cached, completion, reasoning); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestChatStream(t *testing.T) {
	var all openai.ChatCompletionAccumulator
	chunks := openaistream.NewStream[openai.ChatCompletionChunk](openaistream.NewDecoder(stream("chat.sse")), nil)
	for chunks.Next() {
		all.AddChunk(chunks.Current())
	}
	message, usage := all.Choices[0].Message, all.Usage
	call := message.ToolCalls[0].Function
	expect(t, chunks.Err(), all.Model, message.Content, call.Name, call.Arguments,
		usage.PromptTokens, usage.PromptTokensDetails.CachedTokens, usage.CompletionTokens, usage.CompletionTokensDetails.ReasoningTokens)
}

func TestResponsesStream(t *testing.T) {
	var text string
	var response responses.Response
	events := openaistream.NewStream[responses.ResponseStreamEventUnion](openaistream.NewDecoder(stream("responses.sse")), nil)
	for events.Next() {
		switch e := events.Current().AsAny().(type) {
		case responses.ResponseTextDeltaEvent:
			text += e.Delta
		case responses.ResponseCompletedEvent:
			response = e.Response
		case nil:
			t.Errorf("the SDK knows no event %s", events.Current().Type)
		}
	}
	call, usage := response.Output[2].AsFunctionCall(), response.Usage
	expect(t, events.Err(), response.Model, text, call.Name, call.Arguments,
		usage.InputTokens, usage.InputTokensDetails.CachedTokens, usage.OutputTokens, usage.OutputTokensDetails.ReasoningTokens)
}

func TestAnthropicStream(t *testing.T) {
	var message anthropic.Message
	events := anthropicstream.NewStream[anthropic.MessageStreamEventUnion](anthropicstream.NewDecoder(stream("anthropic.sse")), nil)
	for events.Next() {
		must(0, message.Accumulate(events.Current()))
	}
	call, usage := message.Content[2], message.Usage
	expect(t, events.Err(), string(message.Model), message.Content[1].Text, call.Name, string(call.Input),
		usage.InputTokens+usage.CacheCreationInputTokens+usage.CacheReadInputTokens, usage.CacheReadInputTokens,
		usage.OutputTokens, usage.OutputTokensDetails.ThinkingTokens)
}
