package provider_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/events/client/provider"
)

// The module in sdkcheck reads the same testdata with the providers' own SDKs.

var update = flag.Bool("update", false, "rewrite the requests in testdata")

var formats = []provider.Format{provider.Chat, provider.Responses, provider.Anthropic}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestRequests(t *testing.T) {
	window := &events.Event{Type: events.Window, Request: must(os.ReadFile("testdata/window.json")), StablePrefix: 3}
	for _, format := range formats {
		got := jsontext.Value(must(format.Request(window, provider.Options{Stream: true})))
		must(0, got.Indent())
		file := fmt.Sprintf("testdata/%s.json", format)
		if *update {
			must(0, os.WriteFile(file, got, 0o600))
		}
		if diff := cmp.Diff(string(must(os.ReadFile(file))), string(got)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", file, diff)
		}
		for _, other := range formats {
			if bytes.Contains(got, []byte(other+" thought")) != (other == format) {
				t.Errorf("a request for %s is wrong about the reasoning of %s", format, other)
			}
		}
	}
}

func TestOptions(t *testing.T) {
	window := &events.Event{Request: []byte(`{"model":"own","messages":[{"role":"user","content":"a"}]}`)}
	for _, format := range formats {
		extra := map[string]jsontext.Value{"seed": []byte("1"), "store": []byte("null")}
		got := string(must(format.Request(window, provider.Options{Model: "other", Extra: extra})))
		if !strings.Contains(got, `"model":"other"`) || !strings.Contains(got, `"seed":1`) {
			t.Errorf("%s lacks an option", got)
		}
		for _, unasked := range []string{"temperature", "stream", "store", "tools"} {
			if strings.Contains(got, unasked) {
				t.Errorf("%s has %s", got, unasked)
			}
		}
	}
}

func TestStreams(t *testing.T) {
	for format, reasoning := range map[provider.Format]string{
		provider.Chat:      `{"reasoning_content":"Look it up."}`,
		provider.Responses: `{"responses_phase":"commentary","responses_reasoning":[{"encrypted_content":"c2VhbGVk","id":"rs_1","summary":[],"type":"reasoning"}]}`,
		provider.Anthropic: `{"anthropic_thinking":[{"signature":"c2ln","thinking":"Look it up.","type":"thinking"}]}`,
	} {
		want := client.Answer{
			Text: "Sebentar ya 👩‍💻", ProviderData: []byte(reasoning), Model: "big-1", FinishReason: "tool_calls",
			ToolCalls: []events.ToolCall{
				{ID: "call_1", Function: events.FunctionCall{Name: "find_order", Arguments: `{"id":"ORD-7731"}`}},
				{ID: "call_2", Function: events.FunctionCall{Name: "list_orders", Arguments: `{}`}},
			},
			Usage: events.Usage{
				PromptTokens: 30, CompletionTokens: 9, TotalTokens: 39,
				Prompt: events.PromptDetails{CachedTokens: 20}, Completion: events.CompletionDetails{ReasoningTokens: 4},
			},
		}
		stream := string(must(os.ReadFile(fmt.Sprintf("testdata/%s.sse", format))))
		for _, variant := range []string{stream, ": waiting\n\n" + strings.ReplaceAll(stream, "\n", "\r\n"), strings.TrimSpace(stream)} {
			var live strings.Builder
			got, err := format.ReadAnswer(iotest.OneByteReader(strings.NewReader(variant)), &live)
			if diff := cmp.Diff(want, got); err != nil || diff != "" || live.String() != want.Text {
				t.Errorf("%s: %v, streamed %q (-want +got):\n%s", format, err, &live, diff)
			}
		}
		// A stream that breaks off is an error worth a retry, and never half an answer.
		for cut := 0; cut < len(stream); cut += 13 {
			got, err := format.ReadAnswer(strings.NewReader(stream[:cut]), nil)
			if client.IsPermanent(err) || err == nil && (got.Text != want.Text || !cmp.Equal(got.ToolCalls, want.ToolCalls)) {
				t.Errorf("%s cut at %d: %+v, %v", format, cut, got, err)
			}
		}
	}
}

func TestWhatServersSend(t *testing.T) {
	message := func(members string) string { return `{"choices":[{"message":{` + members + `}}]}` }
	deltas := func(all ...string) string {
		return `data: {"choices":[{"delta":{` + strings.Join(all, "}}]}\n\ndata: {\"choices\":[{\"delta\":{") + "}}]}\n\ndata: [DONE]\n\n"
	}
	for _, test := range []struct {
		format     provider.Format
		body, want string
	}{
		{provider.Chat, message(`"content":"a","reasoning_content":"hmm","tool_calls":null`), `a [] `},
		{provider.Chat, message(`"content":null,"refusal":"no"`), `no [] `},
		{provider.Chat, message(`"content":[{"type":"thinking"},{"type":"text","text":"a"}]`), `a [] `},
		{provider.Chat, message(`"content":"a","thinking_blocks":[{"signature":"s"}]`), `a [] {"thinking_blocks":[{"signature":"s"}]}`},
		{provider.Chat, message(`"tool_calls":[{"id":"c","function":{"name":"f","arguments":{}}},{"function":{"name":"g"}}]`), ` [{c  {f {}}} {  {g }}] `},
		{
			provider.Chat, deltas(`"tool_calls":[{"function":{"name":"f","arguments":"{}"},"extra_content":{"signed":1}}]`, `"tool_calls":[{"function":{"name":"f","arguments":"{}"}}]`),
			` [{  {f {}}} {  {f {}}}] {"tool_calls_extra_content":[{"signed":1},null]}`,
		},
		{
			provider.Chat, deltas(`"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{"}}]`, `"tool_calls":[{"id":"c","function":{"name":"f","arguments":"}"}}]`),
			` [{c  {f {}}}] `,
		},
		{
			provider.Chat, deltas(`"reasoning_details":[{"type":"t","text":"a"}]`, `"reasoning_details":[{"type":"t","text":"b","signature":"s"}]`, `"content":"c","reasoning_details":[{"type":"t","text":"d"}]`),
			`c [] {"reasoning_details":[{"signature":"s","text":"ab","type":"t"},{"text":"d","type":"t"}]}`,
		},
		{provider.Chat, `{"choices":[{"message":{"content":"a","tool_calls":[{"function":{"name":"f","arguments":""}}]},"finish_reason":"length"}]}`, `a [] length`},
		{provider.Chat, `data: {"error":{"message":"SECRET","code":"server_error"}}`, `retry: the model stopped on an error, server_error`},
		{provider.Chat, `<html>SECRET`, `retry: the response ended before the answer did`},
		{provider.Responses, `data: {"type":"error","code":"invalid_prompt","message":"SECRET"}`, `fail: the model stopped on an error, error, invalid_prompt`},
		{provider.Responses, `data: {"type":"response.failed","response":{"status":"failed","error":{"code":"server_error"}}}`, `retry: the model stopped on an error, server_error`},
		{provider.Responses, `{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[]}`, `fail: the model gave no answer (length)`},
		{provider.Responses, `{"status":"completed","output":[{"type":"message","id":"1","content":[{"text":"a"}]},{"type":"message","id":"2","content":[{"refusal":"b"}]}]}`, "a\n\nb [] stop"},
		{provider.Anthropic, `data: {"type":"error","error":{"type":"overloaded_error","message":"SECRET"}}`, `retry: the model stopped on an error, overloaded_error`},
		{provider.Anthropic, `{"content":[],"stop_reason":"refusal"}`, `fail: the model gave no answer (content_filter)`},
		{provider.Anthropic, `{"content":[{"type":"text","text":"a"},{"type":"tool_use","name":"f","input":{}}],"stop_reason":"max_tokens"}`, `a [] length`},
	} {
		answer, err := test.format.ReadAnswer(strings.NewReader(test.body), nil)
		got := fmt.Sprintf("%s %v %s%s", answer.Text, answer.ToolCalls, string(answer.ProviderData), answer.FinishReason)
		if err != nil {
			got, _, _ = strings.Cut(map[bool]string{true: "fail: ", false: "retry: "}[client.IsPermanent(err)]+err.Error(), ";")
		}
		if got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.body, got, test.want)
		}
	}
}

func FuzzReadAnswer(f *testing.F) {
	for _, format := range formats {
		f.Add(must(os.ReadFile(fmt.Sprintf("testdata/%s.sse", format))))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, format := range formats {
			var live strings.Builder
			if answer, err := format.ReadAnswer(bytes.NewReader(body), &live); err == nil && answer.Text != live.String() {
				t.Errorf("%s streamed %q and answered %q", format, &live, answer.Text)
			}
		}
	})
}
