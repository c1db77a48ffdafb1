package chatfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

// block is a part of a message's content, or a tool call, in any format.
type block struct {
	Type    jsontext.Value `json:"type"`
	Text    jsontext.Value `json:"text"`
	Refusal jsontext.Value `json:"refusal"`

	ID         jsontext.Value `json:"id"`
	CallID     jsontext.Value `json:"callId"`
	ToolCallID jsontext.Value `json:"toolCallId"`
	ToolUseID  jsontext.Value `json:"toolUseId"`
	Name       jsontext.Value `json:"name"`
	ToolName   jsontext.Value `json:"toolName"`
	Arguments  jsontext.Value `json:"arguments"`
	Args       jsontext.Value `json:"args"`
	Input      jsontext.Value `json:"input"`
	Function   *block         `json:"function"`
	Invocation *block         `json:"toolInvocation"`

	Content   jsontext.Value `json:"content"`
	Output    jsontext.Value `json:"output"`
	Result    jsontext.Value `json:"result"`
	ErrorText jsontext.Value `json:"errorText"`
	State     jsontext.Value `json:"state"`
	Value     jsontext.Value `json:"value"`

	Source    *block         `json:"source"`
	URL       jsontext.Value `json:"url"`
	Image     jsontext.Value `json:"image"`
	ImageURL  jsontext.Value `json:"imageUrl"`
	Data      jsontext.Value `json:"data"`
	Base64    jsontext.Value `json:"base64"`
	File      jsontext.Value `json:"file"`
	FileID    jsontext.Value `json:"fileId"`
	FileData  jsontext.Value `json:"fileData"`
	Filename  jsontext.Value `json:"filename"`
	MediaType jsontext.Value `json:"mediaType"`
	MimeType  jsontext.Value `json:"mimeType"`
}

func (b *block) arguments() jsontext.Value { return first(b.Arguments, b.Args, b.Input) }

func (b *block) callID() string { return TextOf(first(b.ToolCallID, b.ToolUseID, b.CallID, b.ID)) }

func (b *block) toolName() string { return TextOf(first(b.ToolName, b.Name)) }

func isResult(kind string) bool {
	return kind == "tool_result" || kind == "tool-result" || kind == "function_call_output"
}

func holdsResults(content jsontext.Value) bool {
	var blocks []block
	return content.Kind() == '[' && json.Unmarshal(content, &blocks, Options) == nil &&
		slices.ContainsFunc(blocks, func(b block) bool { return isResult(TextOf(b.Type)) || isUnspoken(TextOf(b.Type)) })
}

// isUnspoken reports whether a block is no part of the conversation: reasoning, a user
// interface's own data, or a tool that the provider ran itself.
func isUnspoken(kind string) bool {
	return slices.Contains([]string{"thinking", "redacted_thinking", "reasoning", "step-start", "source", "source-url", "source-document", "custom"}, kind) ||
		strings.HasPrefix(kind, "data-") || strings.HasPrefix(kind, "tool-approval-") || strings.HasPrefix(kind, "reasoning-") ||
		strings.HasSuffix(kind, "_tool_use") || strings.HasSuffix(kind, "_tool_result")
}

func (c *converter) content(value jsontext.Value) {
	var blocks []jsontext.Value
	switch value.Kind() {
	case 0, 'n':
	case '"', '0':
		c.draft.Content.Text = TextOf(value)
		c.changed = c.changed || value.Kind() == '0'
	case '[':
		_ = json.Unmarshal(value, &blocks, Options) // it has been read once
		for _, raw := range blocks {
			c.block(raw)
		}
	default:
		c.fail("content must be a string or an array of parts")
	}
}

func (c *converter) block(raw jsontext.Value) {
	var b block
	if raw.Kind() == '"' { // LangChain mixes strings with blocks
		b.Type, b.Text, c.changed = jsontext.Value(`"text"`), raw, true
	} else if json.Unmarshal(raw, &b, Options) != nil {
		c.fail("each part of the content must be an object with a type")
		return
	}
	kind := TextOf(b.Type)
	if part, native, ok := b.part(raw); ok {
		// In the AI SDK one message holds several steps, and text after a result is the next one's.
		if c.draft.Role == events.RoleAssistant && len(c.results) > 0 {
			c.flush()
		}
		c.draft.Content.Parts, c.changed = append(c.draft.Content.Parts, part), c.changed || !native
		return
	}
	c.changed = true
	switch {
	case kind == "step-start" && len(c.results) > 0:
		c.flush()
	case isUnspoken(kind):
	case kind == "tool_use" || kind == "tool-call" || kind == "tool_call" || kind == "function_call":
		if kind == "function_call" {
			c.draft.Name = "" // it is the tool's, not the speaker's
		}
		c.call(b.callID(), b.toolName(), b.arguments())
	case isResult(kind):
		c.result(b.callID(), b.toolName(), first(b.Content, unwrapOutput(b.Output), b.Result))
	case b.Invocation != nil:
		c.invocation(b.Invocation)
	case kind == "dynamic-tool" || strings.HasPrefix(kind, "tool-"):
		b.Name = events.AppendString(nil, strings.TrimPrefix(kind, "tool-"))
		c.invocation(&b)
	default:
		c.fail("a part of the content has no data, or a type that none of the known formats has")
	}
}

// invocation adds an AI SDK part that holds both a call and its outcome.
func (c *converter) invocation(b *block) {
	id := c.call(b.callID(), b.toolName(), b.arguments())
	if TextOf(b.State) == "output-denied" {
		b.ErrorText = jsontext.Value(`"The call was denied."`)
	}
	if outcome := first(b.Output, b.Result, b.ErrorText); outcome != nil || TextOf(b.State) == "output-available" {
		c.result(id, b.toolName(), outcome)
	}
}

// unwrapOutput opens the AI SDK's {"type": "json", "value": ...}.
func unwrapOutput(output jsontext.Value) jsontext.Value {
	var b block
	if output.Kind() == '{' && json.Unmarshal(output, &b, Options) == nil && !IsAbsent(b.Type) && !IsAbsent(b.Value) {
		return b.Value
	}
	return output
}

// resultContent takes a list of text and media blocks as such, and any other value as the tool's JSON.
func resultContent(value jsontext.Value) events.Content {
	var blocks []jsontext.Value
	if value.Kind() != '[' || json.Unmarshal(value, &blocks, Options) != nil || len(blocks) == 0 {
		return events.Text(textOrJSON(value))
	}
	var content events.Content
	for _, raw := range blocks {
		var b block
		_ = json.Unmarshal(raw, &b, Options) // what is no block gives no part
		part, _, ok := b.part(raw)
		if !ok {
			return events.Text(textOrJSON(value))
		}
		content.Parts = append(content.Parts, part)
	}
	if !slices.ContainsFunc(content.Parts, func(p events.Part) bool { return p.Type != events.PartText }) {
		return events.Text(content.String())
	}
	return content
}

// part converts text or media. Native says that the block is a Chat Completions part already.
func (b *block) part(raw jsontext.Value) (part events.Part, native, ok bool) {
	switch kind := TextOf(b.Type); {
	case kind == "text", kind == "input_text", kind == "output_text", kind == "refusal":
		return events.Part{Type: events.PartText, Text: TextOf(first(b.Text, b.Refusal))}, kind == "text" || kind == "refusal", true
	case kind == "image_url" && b.ImageURL.Kind() == '{', kind == "input_audio", kind == "file" && b.File.Kind() == '{':
		err := json.Unmarshal(raw, &part, Options)
		return part, true, err == nil
	case kind == "image", kind == "image_url", kind == "input_image":
		part, ok = b.media("image/jpeg")
	case kind == "file", kind == "document", kind == "input_file", kind == "media":
		part, ok = b.media("application/octet-stream")
	}
	return part, false, ok
}

func (b *block) media(usualType string) (part events.Part, ok bool) {
	name := TextOf(b.Filename)
	if b.Source != nil {
		b = b.Source
	}
	mediaType := cmp.Or(TextOf(first(b.MediaType, b.MimeType)), usualType)
	data := TextOf(first(b.URL, b.ImageURL, b.Image, b.FileData, b.Data, b.Base64))
	switch {
	case TextOf(b.Type) == "text": // a document of plain text
		return events.Part{Type: events.PartText, Text: data}, true
	case data == "":
		return events.Part{Type: events.PartFile, File: &events.File{ID: TextOf(b.FileID), Name: name}}, !IsAbsent(b.FileID)
	case !strings.Contains(data[:min(len(data), 16)], ":"): // base64 has no colon
		data = "data:" + mediaType + ";base64," + data
	}
	switch {
	case strings.HasPrefix(mediaType, "image/"):
		return events.Part{Type: events.PartImage, Image: &events.Image{URL: data}}, true
	case strings.HasPrefix(data, "data:"):
		return events.Part{Type: events.PartFile, File: &events.File{Name: cmp.Or(name, "file"), Data: data}}, true
	default: // Chat Completions has no part for a link to a file
		return events.Part{Type: events.PartText, Text: strings.TrimSpace(name + " " + data)}, true
	}
}
