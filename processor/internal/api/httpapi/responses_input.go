package httpapi

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

// conversationRef is a conversation's id, bare or in an object.
type conversationRef string

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (ref *conversationRef) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '{' {
		return json.UnmarshalDecode(dec, (*string)(ref))
	}
	var named conversationID
	err := json.UnmarshalDecode(dec, &named)
	*ref = conversationRef(named.ID)
	return err
}

type inputItem struct {
	Type    string         `json:"type"`
	Role    string         `json:"role"`
	Content jsontext.Value `json:"content"`

	ApprovalRequestID string `json:"approval_request_id"`
	Approve           *bool  `json:"approve"`
	Reason            string `json:"reason"`
}

// inputPart is a piece of a user's message, in requests and in a conversation's items.
type inputPart struct {
	Type     string        `json:"type"`
	Text     string        `json:"text,omitzero"`
	ImageURL string        `json:"image_url,omitzero"`
	Detail   string        `json:"detail,omitzero"`
	FileID   string        `json:"file_id,omitzero"`
	FileData string        `json:"file_data,omitzero"`
	Filename string        `json:"filename,omitzero"`
	Audio    *events.Audio `json:"input_audio,omitzero"`
}

// readInput adds the messages of a request's input to in, and returns its decisions on calls.
func (c *chat) readInput(fields object, in *input) (decisions []events.Command, err error) {
	items := list[inputItem]{{Role: string(events.RoleUser), Content: fields["input"]}}
	if fields["input"].Kind() != '"' {
		items = nil
		err = fields.take("input", &items, "a string or an array of items")
	}
	delete(fields, "input")
	for i := 0; i < len(items) && err == nil; i++ {
		switch item, param := &items[i], fmt.Sprintf("input[%d]", i); {
		case item.Type == "mcp_approval_response" && (item.Approve == nil || len(decisions) == events.MaxToolCalls):
			err = invalid(param, "%s needs approval_request_id and approve, once for each call", param)
		case item.Type == "mcp_approval_response":
			decisions = append(decisions, decision(item.ApprovalRequestID, *item.Approve, item.Reason))
		case cmp.Or(item.Type, "message") == "message" && item.Role != string(events.RoleAssistant):
			err = c.readMessage(param, item, in)
		default:
			err = unsupported(param, "%s is not the user's; Turnfold has the history and runs the tools, "+
				"so send only what is new, with conversation or previous_response_id", param)
		}
	}
	return decisions, err
}

func (c *chat) readMessage(param string, item *inputItem, in *input) error {
	parts := list[inputPart]{{Type: "input_text"}}
	var into any = &parts[0].Text
	if item.Content.Kind() != '"' {
		parts, into = nil, &parts
	}
	if err := decodeValue(param+".content", item.Content, into, "a string or an array of parts"); err != nil {
		return err
	}
	for i, given := range parts {
		part, known := given.part()
		var err error
		switch {
		case !known:
			err = unsupported(param, "%s.content[%d] must be input_text, input_image with image_url, input_audio, or input_file with file_data or file_id", param, i)
		case item.Role == string(events.RoleUser) && len(in.parts) < events.MaxParts:
			in.parts = append(in.parts, part)
		case item.Role == string(events.RoleUser):
			err = events.Reject(events.CodeTooLarge, "input has more than %d parts; send them in several requests", events.MaxParts)
		case (item.Role == "system" || item.Role == "developer") && part.Type == events.PartText:
			err = in.addInstructions(c.request, param, part.Text)
		default:
			err = invalid(param, "%s must have the role user, or be text with the role system or developer", param)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *inputPart) part() (part events.Part, known bool) {
	switch p.Type {
	case "input_text":
		return events.Part{Type: events.PartText, Text: p.Text}, true
	case "input_image":
		return events.Part{Type: events.PartImage, Image: &events.Image{URL: p.ImageURL, Detail: p.Detail}}, p.ImageURL != ""
	case "input_audio":
		return events.Part{Type: events.PartAudio, Audio: p.Audio}, p.Audio != nil
	case "input_file":
		return events.Part{Type: events.PartFile, File: &events.File{ID: p.FileID, Name: p.Filename, Data: p.FileData}}, p.FileID != "" || p.FileData != ""
	}
	return part, false
}

// inputPartsOf reverses [inputPart.part].
func inputPartsOf(content events.Content) (parts []inputPart) {
	if len(content.Parts) == 0 {
		return []inputPart{{Type: "input_text", Text: content.Text}}
	}
	for _, p := range content.Parts {
		switch {
		case p.Image != nil:
			parts = append(parts, inputPart{Type: "input_image", ImageURL: p.Image.URL, Detail: cmp.Or(p.Image.Detail, "auto")})
		case p.Audio != nil:
			parts = append(parts, inputPart{Type: "input_audio", Audio: p.Audio})
		case p.File != nil:
			parts = append(parts, inputPart{Type: "input_file", FileID: p.File.ID, Filename: p.File.Name, FileData: p.File.Data})
		default:
			parts = append(parts, inputPart{Type: "input_text", Text: p.Text})
		}
	}
	return parts
}
