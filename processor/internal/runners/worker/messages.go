package worker

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// object is a JSON object whose members stay as they were written, so that
// nothing disturbs a provider's prompt cache or a signature.
type object map[string]jsontext.Value

// callExtrasKey carries the extra_content of each tool call through
// providerData. Gemini puts a signature there and wants it back.
const callExtrasKey = "tool_calls_extra_content"

var lenient = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

func (m *Model) requestBody(request jsontext.Value) ([]byte, error) {
	var body object
	if err := json.Unmarshal(request, &body); err != nil || body == nil {
		return nil, errors.Join(errors.New("not a JSON object"), err)
	}
	if body["model"] == nil && m.endpoint.Model != "" {
		body["model"] = events.AppendString(nil, m.endpoint.Model)
	}
	for name, value := range m.extra {
		if body[name] = value; value.Kind() == 'n' {
			delete(body, name)
		}
	}
	if bytes.Contains(body["messages"], []byte(callExtrasKey)) {
		var err error
		if body["messages"], err = restoreCallExtras(body["messages"]); err != nil {
			return nil, err
		}
	}
	return json.Marshal(body, lenient)
}

func restoreCallExtras(list jsontext.Value) (jsontext.Value, error) {
	var messages []struct {
		Calls  []object         `json:"tool_calls,omitzero"`
		Extras []jsontext.Value `json:"tool_calls_extra_content,omitzero"`
		Rest   jsontext.Value   `json:",embed"`
	}
	if err := json.Unmarshal(list, &messages); err != nil {
		return nil, err
	}
	for i := range messages {
		message := &messages[i]
		for j, call := range message.Calls {
			if j < len(message.Extras) && message.Extras[j].Kind() == '{' && call != nil {
				call["extra_content"] = message.Extras[j]
			}
		}
		message.Extras = nil
	}
	return json.Marshal(messages, lenient)
}

type completion struct {
	Choices []struct {
		Message      message `json:"message"`
		FinishReason string  `json:"finish_reason"`
	} `json:"choices"`
}

type message struct {
	Content   events.Content `json:"content"`
	Refusal   string         `json:"refusal"`
	ToolCalls []struct {
		events.ToolCall
		Extra jsontext.Value `json:"extra_content"`
	} `json:"tool_calls"`
	Rest object `json:",embed"`
}

func parseAnswer(body []byte) (client.Answer, error) {
	var response completion
	// Some gateways report an upstream failure with status 200 and no choices.
	if err := json.Unmarshal(body, &response, lenient); err != nil || len(response.Choices) == 0 {
		return client.Answer{}, errors.New("the response is not a chat completion; check the model's URL")
	}
	choice := &response.Choices[0]
	answer := client.Answer{Text: cmp.Or(choice.Message.Content.String(), choice.Message.Refusal), ProviderData: choice.Message.providerData()}
	for _, call := range choice.Message.ToolCalls {
		answer.ToolCalls = append(answer.ToolCalls, call.ToolCall)
	}
	switch {
	case choice.FinishReason == "error":
		return client.Answer{}, errors.New("the model stopped on an error")
	case len(answer.ToolCalls) > 0 || !events.Text(answer.Text).IsBlank():
		return answer, nil
	case choice.FinishReason == "length" || choice.FinishReason == "content_filter":
		return client.Answer{}, client.Permanent(fmt.Errorf("the model gave no answer (%s)", choice.FinishReason))
	default:
		return client.Answer{}, errors.New("the model's answer is empty")
	}
}

// providerData keeps the reasoning that providers want back: signed blocks
// always, and plain reasoning inside a tool loop.
func (m *message) providerData() jsontext.Value {
	names := []string{"thinking_blocks", "reasoning_details"}
	if len(m.ToolCalls) > 0 {
		names = append(names, "reasoning_content")
	}
	data := map[string]any{}
	for _, name := range names {
		if value := m.Rest[name]; len(value) > len("null") {
			data[name] = value
		}
	}
	var extras []jsontext.Value
	for _, call := range m.ToolCalls {
		extras = append(extras, call.Extra)
	}
	if slices.ContainsFunc(extras, func(extra jsontext.Value) bool { return extra.Kind() == '{' }) {
		data[callExtrasKey] = extras
	}
	encoded, err := json.Marshal(data, lenient)
	if len(data) == 0 || err != nil || len(encoded) > events.MaxProviderDataBytes {
		return nil // the answer is worth more than its reasoning
	}
	return encoded
}
