package provider

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

// The members of providerData that belong to a format other than Chat Completions.
const (
	anthropicThinkingKey  = "anthropic_thinking"
	responsesReasoningKey = "responses_reasoning"
	responsesPhaseKey     = "responses_phase"
)

// windowRequest is a window's Chat Completions body, for the formats that rewrite it.
type windowRequest struct {
	Model       string          `json:"model"`
	Temperature *float64        `json:"temperature"`
	Messages    []windowMessage `json:"messages"`
	Tools       []struct {
		Function struct {
			Name        string         `json:"name"`
			Description string         `json:"description"`
			Parameters  jsontext.Value `json:"parameters"`
		} `json:"function"`
	} `json:"tools"`
}

type windowMessage struct {
	Role       events.Role       `json:"role"`
	Content    events.Content    `json:"content"`
	Name       string            `json:"name"`
	ToolCalls  []events.ToolCall `json:"tool_calls"`
	ToolCallID string            `json:"tool_call_id"`

	AnthropicThinking  []jsontext.Value `json:"anthropic_thinking"`
	ResponsesReasoning []jsontext.Value `json:"responses_reasoning"`
	ResponsesPhase     string           `json:"responses_phase"`
}

// parseWindow also returns the fields that the other formats share with Chat Completions.
// schemaKey names a tool's schema there, and each tool also gets toolFields.
func parseWindow(window *events.Event, schemaKey string, toolFields fields) (*windowRequest, fields, error) {
	var request windowRequest
	if err := json.Unmarshal(window.Request, &request, lenient); err != nil {
		return nil, nil, err
	}
	if len(request.Messages) == 0 {
		return nil, nil, errors.New("no messages")
	}
	body := fields{}
	if request.Model != "" {
		body["model"] = request.Model
	}
	if request.Temperature != nil {
		body["temperature"] = *request.Temperature
	}
	var tools []fields
	for _, t := range request.Tools {
		tool := fields{"name": t.Function.Name, schemaKey: objectSchema(t.Function.Parameters)}
		if t.Function.Description != "" {
			tool["description"] = t.Function.Description
		}
		for name, value := range toolFields {
			tool[name] = value
		}
		tools = append(tools, tool)
	}
	if tools != nil {
		body["tools"] = tools
	}
	return &request, body, nil
}

// objectSchema makes a tool's schema say that it takes an object, as both formats require.
func objectSchema(schema jsontext.Value) any {
	var members object
	if json.Unmarshal(schema, &members, lenient) != nil || len(members) == 0 {
		return jsontext.Value(`{"type":"object","properties":{}}`)
	}
	if members["type"] != nil {
		return schema
	}
	members["type"] = jsontext.Value(`"object"`)
	return members
}

// parts returns the content without blank text. A user's name goes before it, since
// only Chat Completions has a field for one.
func (m *windowMessage) parts() (parts []events.Part) {
	if m.Name != "" && m.Role == events.RoleUser {
		parts = append(parts, textPart(m.Name+":"))
	}
	if !events.Text(m.Content.Text).IsBlank() {
		parts = append(parts, textPart(m.Content.Text))
	}
	for _, part := range m.Content.Parts {
		if part.Type != events.PartText || !events.Text(part.Text).IsBlank() {
			parts = append(parts, part)
		}
	}
	return parts
}

func textPart(text string) events.Part { return events.Part{Type: events.PartText, Text: text} }

// textOrOmission is a part's text or, for media that a format cannot carry, a note that tells the model so.
func textOrOmission(part events.Part) string {
	switch {
	case part.Audio != nil:
		return "[audio omitted]"
	case part.File != nil:
		return "[file omitted]"
	case part.Image != nil:
		return "[image omitted]"
	}
	return part.Text
}
