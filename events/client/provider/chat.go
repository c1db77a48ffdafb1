package provider

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

// callExtrasKey carries the extra_content of each tool call through
// providerData. Gemini puts a signature there and wants it back.
const callExtrasKey = "tool_calls_extra_content"

var foreignToChat = []string{anthropicThinkingKey, responsesReasoningKey, responsesPhaseKey}

func chatRequest(window *events.Event, options Options) (fields, error) {
	var request object
	if err := json.Unmarshal(window.Request, &request); err != nil || request == nil {
		return nil, errors.Join(errors.New("not a JSON object"), err)
	}
	body := fields{}
	for name, value := range request {
		body[name] = value
	}
	mentioned := func(key string) bool { return bytes.Contains(request["messages"], []byte(key)) }
	if mentioned(callExtrasKey) || slices.ContainsFunc(foreignToChat, mentioned) {
		messages, err := placeReasoning(request["messages"])
		if err != nil {
			return nil, err
		}
		body["messages"] = messages
	}
	if options.Stream {
		body["stream_options"] = fields{"include_usage": true}
	}
	return body, nil
}

// placeReasoning moves each call's extra content back, and drops other formats' reasoning.
func placeReasoning(list jsontext.Value) (any, error) {
	var messages []struct {
		Calls  []object         `json:"tool_calls,omitzero"`
		Extras []jsontext.Value `json:"tool_calls_extra_content,omitzero"`
		Rest   object           `json:",embed"`
	}
	if err := json.Unmarshal(list, &messages, lenient); err != nil {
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
		for _, key := range foreignToChat {
			delete(message.Rest, key)
		}
	}
	return messages, nil
}

// chatResponse is a whole completion or one chunk of a stream.
type chatResponse struct {
	Model   string `json:"model"`
	Choices []struct {
		Index        int          `json:"index"`
		Message      *chatMessage `json:"message"`
		Delta        *chatMessage `json:"delta"`
		FinishReason string       `json:"finish_reason"`
	} `json:"choices"`
	Usage jsontext.Value `json:"usage"`
	Error *APIError      `json:"error"`
}

type chatMessage struct {
	Content          events.Content `json:"content"`
	Refusal          string         `json:"refusal"`
	ToolCalls        []chatCall     `json:"tool_calls"`
	ReasoningContent string         `json:"reasoning_content"`
	ThinkingBlocks   []fields       `json:"thinking_blocks"`
	ReasoningDetails []fields       `json:"reasoning_details"`
}

type chatCall struct {
	Index    int                 `json:"index"`
	ID       string              `json:"id"`
	Function events.FunctionCall `json:"function"`
	Extra    jsontext.Value      `json:"extra_content"`
}

type chatReader struct {
	*draft
	ended bool
	calls []chatCall
	// arguments holds those of each call so far.
	arguments         [][]byte
	reasoningContent  []byte
	thinking, details []fields
}

func (r *chatReader) event(data []byte) (last bool, err error) {
	if string(data) == "[DONE]" {
		r.ended = true
		return true, nil
	}
	return false, r.add(data)
}

func (r *chatReader) whole(body []byte) error {
	r.ended = true
	return r.add(body)
}

func (r *chatReader) add(data []byte) error {
	var response chatResponse
	if json.Unmarshal(data, &response, lenient) != nil {
		return errMalformed
	}
	if response.Error != nil { // gateways report an upstream failure so, with the status 200
		return response.Error.midAnswer()
	}
	r.Model = cmp.Or(response.Model, r.Model)
	if response.Usage.Kind() == '{' {
		_ = json.Unmarshal(response.Usage, &r.Usage, lenient) // an odd count is not worth the answer
	}
	for _, choice := range response.Choices {
		if choice.Index != 0 {
			continue
		}
		if m := cmp.Or(choice.Delta, choice.Message); m != nil {
			r.addMessage(m, choice.Delta != nil)
		}
		if choice.FinishReason != "" {
			r.FinishReason, r.ended = choice.FinishReason, true
		}
	}
	if len(r.calls) > events.MaxToolCalls {
		return errMalformed
	}
	return nil
}

func (r *chatReader) addMessage(m *chatMessage, isDelta bool) {
	r.write(cmp.Or(m.Content.String(), m.Refusal))
	r.reasoningContent = append(r.reasoningContent, m.ReasoningContent...)
	r.thinking = appendBlocks(r.thinking, m.ThinkingBlocks, isDelta)
	r.details = appendBlocks(r.details, m.ReasoningDetails, isDelta)
	for _, piece := range m.ToolCalls {
		i := r.continuedCall(piece)
		if i < 0 || !isDelta {
			i = len(r.calls)
			r.calls, r.arguments = append(r.calls, chatCall{Index: piece.Index}), append(r.arguments, nil)
		}
		call := &r.calls[i]
		call.ID, call.Function.Name = cmp.Or(call.ID, piece.ID), cmp.Or(call.Function.Name, piece.Function.Name)
		r.arguments[i] = append(r.arguments[i], piece.Function.Arguments...)
		if piece.Extra.Kind() == '{' {
			call.Extra = piece.Extra
		}
	}
}

// continuedCall finds the call that a piece continues, or returns -1. Some servers give
// every call the same index, so a name after finished arguments starts another.
func (r *chatReader) continuedCall(piece chatCall) int {
	for i, call := range slices.Backward(r.calls) {
		if call.Index != piece.Index {
			continue
		}
		sameID := piece.ID != "" && piece.ID == call.ID
		otherID := piece.ID != "" && !sameID
		if piece.Function.Name != "" && call.Function.Name != "" && (otherID || !sameID && jsontext.Value(r.arguments[i]).IsValid()) {
			return -1
		}
		return i
	}
	return -1
}

// appendBlocks joins the streamed pieces of a reasoning block, which a signature or opaque data ends.
func appendBlocks(blocks, pieces []fields, isDelta bool) []fields {
	isSet := func(value any) bool { return value != nil && value != "" }
	for _, piece := range pieces {
		if piece == nil {
			continue
		}
		var last fields
		if len(blocks) > 0 {
			last = blocks[len(blocks)-1]
		}
		kind, _ := piece["type"].(string)
		index, _ := piece["index"].(float64)
		lastIndex, _ := last["index"].(float64)
		if !isDelta || last["type"] != kind || lastIndex != index || isSet(last["signature"]) || isSet(last["data"]) {
			blocks = append(blocks, piece)
			continue
		}
		for name, value := range piece {
			if more, isText := value.(string); isText && (name == "thinking" || name == "text" || name == "summary") {
				start, _ := last[name].(string)
				last[name] = start + more
			} else if isSet(value) {
				last[name] = value
			}
		}
	}
	return blocks
}

// finish keeps the reasoning that providers want back: signed blocks always, and plain
// reasoning inside a tool loop.
func (r *chatReader) finish() error {
	if !r.ended {
		return errCutShort
	}
	if r.FinishReason == "error" {
		return (&APIError{}).midAnswer()
	}
	var extras []jsontext.Value
	for i, call := range r.calls {
		call.Function.Arguments = string(r.arguments[i])
		r.ToolCalls = append(r.ToolCalls, events.ToolCall{ID: call.ID, Function: call.Function})
		extras = append(extras, call.Extra)
	}
	if slices.ContainsFunc(extras, func(extra jsontext.Value) bool { return extra != nil }) {
		r.reasoning[callExtrasKey] = extras
	}
	if len(r.calls) > 0 && len(r.reasoningContent) > 0 {
		r.reasoning["reasoning_content"] = string(r.reasoningContent)
	}
	if len(r.thinking) > 0 {
		r.reasoning["thinking_blocks"] = r.thinking
	}
	if len(r.details) > 0 {
		r.reasoning["reasoning_details"] = r.details
	}
	return nil
}
