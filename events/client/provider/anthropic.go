package provider

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

const (
	// AnthropicVersion is the value of the anthropic-version header that requests need.
	AnthropicVersion = "2023-06-01"
	// anthropicMaxTokens is the default of a field that the API requires. Every model allows it.
	anthropicMaxTokens = 4096
)

type anthropicMessage struct {
	Role    events.Role `json:"role"`
	Content []any       `json:"content"`
}

func anthropicRequest(window *events.Event, _ Options) (fields, error) {
	request, body, err := parseWindow(window, "input_schema", nil)
	if err != nil {
		return nil, err
	}
	var system []any
	var messages []anthropicMessage
	for i := range request.Messages {
		m := &request.Messages[i]
		blocks := anthropicBlocks(m)
		if len(blocks) == 0 {
			continue
		}
		// The cache is read at the first message and at the stable prefix, and written at
		// the last for the next window. A summary request has no next.
		cached := window.Type != events.SummaryRequested && (i == 0 || i == window.StablePrefix-1 || i == len(request.Messages)-1)
		if last, markable := blocks[len(blocks)-1].(fields); cached && markable {
			last["cache_control"] = fields{"type": "ephemeral"}
		}
		role := events.RoleUser
		if m.Role == events.RoleAssistant {
			role = events.RoleAssistant
		}
		switch {
		case m.Role == events.RoleSystem && len(messages) == 0:
			system = append(system, blocks...)
		case len(messages) > 0 && messages[len(messages)-1].Role == role:
			messages[len(messages)-1].Content = append(messages[len(messages)-1].Content, blocks...)
		default:
			messages = append(messages, anthropicMessage{role, blocks})
		}
	}
	if len(messages) == 0 || messages[0].Role != events.RoleUser {
		messages = slices.Insert(messages, 0, anthropicMessage{events.RoleUser, []any{anthropicBlock(textPart("[The conversation starts.]"))}})
	}
	body["messages"], body["max_tokens"] = messages, anthropicMaxTokens
	if system != nil {
		body["system"] = system
	}
	if request.Temperature != nil {
		body["temperature"] = min(*request.Temperature, 1) // a persona's goes up to 2
	}
	return body, nil
}

// anthropicBlocks returns signed thinking as raw JSON, and every other block as fields.
func anthropicBlocks(m *windowMessage) (blocks []any) {
	for _, block := range m.AnthropicThinking {
		blocks = append(blocks, block)
	}
	for _, part := range m.parts() {
		blocks = append(blocks, anthropicBlock(part))
	}
	for _, call := range m.ToolCalls {
		input := jsontext.Value(call.Function.Arguments)
		if input.Kind() != '{' || !input.IsValid(lenient) {
			input = jsontext.Value("{}")
		}
		blocks = append(blocks, fields{"type": "tool_use", "id": events.PlainName(call.ID), "name": call.Function.Name, "input": input})
	}
	if m.Role != events.RoleTool {
		return blocks
	}
	result := fields{"type": "tool_result", "tool_use_id": events.PlainName(m.ToolCallID)}
	if blocks != nil {
		result["content"] = blocks
	}
	return []any{result}
}

func anthropicBlock(part events.Part) fields {
	switch {
	case part.Image != nil:
		mediaType, data, inline := cutDataURL(part.Image.URL)
		if !inline {
			return fields{"type": "image", "source": fields{"type": "url", "url": part.Image.URL}}
		}
		mediaType = strings.Replace(mediaType, "/jpg", "/jpeg", 1)
		if data != "" && slices.Contains([]string{"image/jpeg", "image/png", "image/gif", "image/webp"}, mediaType) {
			return fields{"type": "image", "source": fields{"type": "base64", "media_type": mediaType, "data": data}}
		}
	case part.File != nil:
		if source := anthropicDocument(part.File); source != nil {
			return fields{"type": "document", "source": source, "title": cmp.Or(part.File.Name, "file")}
		}
	}
	return fields{"type": "text", "text": textOrOmission(part)}
}

// anthropicDocument returns a file's source, or nil if it is of a kind that the API refuses.
func anthropicDocument(file *events.File) fields {
	const pdf, pdfSignature = "application/pdf", "JVBERi" // "%PDF-" in base64
	mediaType, data, _ := cutDataURL(file.Data)
	switch {
	case file.Data == "":
		return fields{"type": "file", "file_id": file.ID}
	case strings.HasPrefix(file.Data, pdfSignature):
		return fields{"type": "base64", "media_type": pdf, "data": file.Data}
	case mediaType == pdf && data != "":
		return fields{"type": "base64", "media_type": pdf, "data": data}
	case strings.HasPrefix(mediaType, "text/"):
		if text, err := base64.StdEncoding.DecodeString(data); err == nil && len(text) > 0 {
			return fields{"type": "text", "media_type": "text/plain", "data": string(text)}
		}
	}
	return nil
}

// cutDataURL takes a data URL apart. Its data is empty unless it is in base64.
func cutDataURL(url string) (mediaType, data string, isDataURL bool) {
	header, data, _ := strings.Cut(url, ",")
	header, isDataURL = strings.CutPrefix(strings.ToLower(header), "data:")
	if !isDataURL {
		return "", "", false
	}
	if !strings.HasSuffix(header, ";base64") {
		data = ""
	}
	mediaType, _, _ = strings.Cut(header, ";")
	return mediaType, data, true
}
