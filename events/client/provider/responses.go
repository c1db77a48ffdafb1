package provider

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

func responsesRequest(window *events.Event, _ Options) (fields, error) {
	// Strict mode would refuse a schema that has optional properties.
	request, body, err := parseWindow(window, "parameters", fields{"type": "function", "strict": false})
	if err != nil {
		return nil, err
	}
	var input []any
	for i := range request.Messages {
		input = appendResponsesItems(input, &request.Messages[i])
	}
	// Turnfold keeps the conversation, so reasoning must come back with the answer.
	body["input"], body["store"], body["include"] = input, false, []string{"reasoning.encrypted_content"}
	return body, nil
}

func appendResponsesItems(input []any, m *windowMessage) []any {
	switch m.Role {
	case events.RoleTool:
		return append(input, fields{"type": "function_call_output", "call_id": m.ToolCallID, "output": responsesContent(m.parts())})
	case events.RoleAssistant:
		for _, item := range m.ResponsesReasoning {
			input = append(input, item)
		}
		if text := m.Content.String(); text != "" {
			message := fields{"type": "message", "role": m.Role, "content": text}
			if m.ResponsesPhase != "" {
				message["phase"] = m.ResponsesPhase
			}
			input = append(input, message)
		}
		for _, call := range m.ToolCalls {
			input = append(input, fields{"type": "function_call", "call_id": call.ID, "name": call.Function.Name, "arguments": call.Function.Arguments})
		}
		return input
	default:
		return append(input, fields{"type": "message", "role": m.Role, "content": responsesContent(m.parts())})
	}
}

// responsesContent is a string where that will do, since every server takes one.
func responsesContent(parts []events.Part) any {
	if len(parts) == 0 || len(parts) == 1 && parts[0].Type == events.PartText {
		return events.Content{Parts: parts}.String()
	}
	var content []fields
	for _, part := range parts {
		switch {
		case part.Image != nil:
			content = append(content, fields{"type": "input_image", "image_url": part.Image.URL, "detail": cmp.Or(part.Image.Detail, "auto")})
		case part.File != nil && part.File.Data != "":
			content = append(content, fields{"type": "input_file", "filename": cmp.Or(part.File.Name, "file"), "file_data": part.File.Data})
		case part.File != nil:
			content = append(content, fields{"type": "input_file", "file_id": part.File.ID})
		default:
			content = append(content, fields{"type": "input_text", "text": textOrOmission(part)})
		}
	}
	return content
}

type responsesResponse struct {
	Model      string          `json:"model"`
	Status     string          `json:"status"`
	Output     []responsesItem `json:"output"`
	Error      *APIError       `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input         int                      `json:"input_tokens"`
		Output        int                      `json:"output_tokens"`
		InputDetails  events.PromptDetails     `json:"input_tokens_details"`
		OutputDetails events.CompletionDetails `json:"output_tokens_details"`
	} `json:"usage"`
}

type responsesItem struct {
	Type      string `json:"type"`
	ID        string `json:"id"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments any    `json:"arguments"`
	Phase     string `json:"phase"`
	Content   []struct {
		Type    string `json:"type"`
		Text    string `json:"text"`
		Refusal string `json:"refusal,omitzero"`
	} `json:"content"`
	Summary   []jsontext.Value `json:"summary"`
	Encrypted string           `json:"encrypted_content"`
}

type responsesReader struct {
	*draft
	// items are the output items that a stream has completed.
	items []responsesItem
	// textItem is the id of the message that the last text belonged to.
	textItem string
	response *responsesResponse
}

func (r *responsesReader) event(data []byte) (last bool, err error) {
	var e struct {
		Type     string             `json:"type"`
		ItemID   string             `json:"item_id"`
		Delta    any                `json:"delta"`
		Item     responsesItem      `json:"item"`
		Response *responsesResponse `json:"response"`
		Error    *APIError          `json:"error"`
	}
	if string(data) == "[DONE]" {
		return true, nil
	}
	if json.Unmarshal(data, &e, lenient) != nil {
		return false, errMalformed
	}
	switch {
	case e.Error != nil:
		return false, e.Error.midAnswer()
	case e.Type == "error":
		var flat APIError
		_ = flat.UnmarshalJSON(data) // it takes anything
		return false, flat.midAnswer()
	case e.Type == "response.output_text.delta" || e.Type == "response.refusal.delta":
		text, _ := e.Delta.(string)
		r.writeOf(e.ItemID, text)
	case e.Type == "response.output_item.done":
		r.items = append(r.items, e.Item)
	case e.Type == "response.completed" || e.Type == "response.incomplete" || e.Type == "response.failed":
		r.response = e.Response
		return true, nil
	}
	return false, nil
}

// writeOf starts a paragraph for each message of the response.
func (r *responsesReader) writeOf(item, text string) {
	if text == "" {
		return
	}
	if item != r.textItem && r.text.Len() > 0 {
		r.write("\n\n")
	}
	r.textItem = item
	r.write(text)
}

func (r *responsesReader) whole(body []byte) error {
	if json.Unmarshal(body, &r.response, lenient) != nil {
		return errMalformed
	}
	return nil
}

func (r *responsesReader) finish() error {
	response := r.response
	switch {
	case response == nil:
		return errCutShort
	case response.Error != nil || response.Status == "failed":
		return cmp.Or(response.Error, &APIError{}).midAnswer()
	case len(r.items) < len(response.Output):
		r.items = response.Output
	}
	r.addItems()
	r.Model, r.FinishReason = response.Model, finishStop
	switch {
	case response.Incomplete.Reason == finishFiltered:
		r.FinishReason = finishFiltered
	case response.Status == "incomplete":
		r.FinishReason = finishLength
	case len(r.ToolCalls) > 0:
		r.FinishReason = finishToolCalls
	}
	usage := &response.Usage
	r.Usage = events.Usage{
		PromptTokens: usage.Input, CompletionTokens: usage.Output, TotalTokens: usage.Input + usage.Output,
		Prompt: usage.InputDetails, Completion: usage.OutputDetails,
	}
	return nil
}

func (r *responsesReader) addItems() {
	streamed := r.text.Len() > 0
	var reasoning []fields
	for _, item := range r.items {
		switch item.Type {
		case "message":
			for _, part := range item.Content {
				if !streamed {
					r.writeOf(item.ID, cmp.Or(part.Text, part.Refusal))
				}
			}
			if item.Phase != "" {
				r.reasoning[responsesPhaseKey] = item.Phase
			}
		case "function_call":
			arguments, _ := item.Arguments.(string)
			r.ToolCalls = append(r.ToolCalls, events.ToolCall{ID: item.CallID, Function: events.FunctionCall{Name: item.Name, Arguments: arguments}})
		case "reasoning":
			// An item with neither kind of content would name something that the provider did not store.
			if item.Encrypted != "" {
				reasoning = append(reasoning, fields{"type": item.Type, "id": item.ID, "summary": item.Summary, "encrypted_content": item.Encrypted})
			} else if len(item.Content) > 0 {
				reasoning = append(reasoning, fields{"type": item.Type, "id": item.ID, "summary": item.Summary, "content": item.Content})
			}
		}
	}
	// The provider wants reasoning back only inside a tool loop.
	if len(reasoning) > 0 && len(r.ToolCalls) > 0 {
		r.reasoning[responsesReasoningKey] = reasoning
	}
}
