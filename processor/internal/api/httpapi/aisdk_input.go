package httpapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/turnfold/turnfold/events"
)

const submitTrigger, regenerateTrigger = "submit-message", "regenerate-message"

// chatRequest is what useChat posts. An app may add fields of its own, which are ignored.
type chatRequest struct {
	ID        string          `json:"id" jsonschema:"The chat's id, which is the session."`
	Messages  list[uiMessage] `json:"messages" jsonschema:"Only what is new is taken."`
	Trigger   string          `json:"trigger,omitzero" jsonschema:"submit-message or regenerate-message."`
	MessageID string          `json:"messageId,omitzero" jsonschema:"The message that was edited, or whose calls were decided."`
	system    string
}

type uiMessage struct {
	ID   string `json:"id"`
	Role string `json:"role"`
	// Parts is an array of [uiPart]. It is decoded only for the messages that count.
	Parts jsontext.Value `json:"parts"`
}

type uiPart struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitzero"`
	MediaType string `json:"mediaType,omitzero"`
	URL       string `json:"url,omitzero"`
	Filename  string `json:"filename,omitzero"`
	State     string `json:"state,omitzero"`
	Approval  struct {
		ID       string `json:"id"`
		Approved bool   `json:"approved"`
		Reason   string `json:"reason,omitzero"`
	} `json:"approval,omitzero"`
}

func readChatRequest(fields object) (*chatRequest, error) {
	asked := &chatRequest{}
	var only *uiMessage // the AI SDK's guide to persistence sends just the last message
	err := cmp.Or(
		fields.take("id", &asked.ID, "a string"), fields.take("messages", &asked.Messages, "an array of UI messages"),
		fields.take("message", &only, "a UI message"), fields.take("trigger", &asked.Trigger, "a string"),
		fields.take("messageId", &asked.MessageID, "a string"), fields.take("system", &asked.system, "a string"),
		fields.refuse("tools"), fields.refuse("temperature"),
	)
	if only != nil {
		asked.Messages = append(asked.Messages, *only)
	}
	switch {
	case err != nil:
	case len(asked.Messages) == 0:
		err = invalid("messages", "messages must end with the user's new message")
	case asked.Trigger != "" && asked.Trigger != submitTrigger && asked.Trigger != regenerateTrigger:
		err = invalid("trigger", "trigger must be %s or %s", submitTrigger, regenerateTrigger)
	}
	return asked, err
}

// subject is the message that messageId names, or else the last.
func (r *chatRequest) subject() *uiMessage {
	if i := slices.IndexFunc(r.Messages, func(m uiMessage) bool { return m.ID == r.MessageID }); i >= 0 && r.MessageID != "" {
		return &r.Messages[i]
	}
	return &r.Messages[len(r.Messages)-1]
}

func (m *uiMessage) parts() (parts list[uiPart], err error) {
	err = decodeValue("parts", m.Parts, &parts, `an array such as [{"type":"text","text":"..."}]`)
	return parts, err
}

// decisions makes a command of each approval that the user has just answered.
func (m *uiMessage) decisions() (commands []events.Command, err error) {
	parts, err := m.parts()
	for _, p := range parts {
		if p.State == "approval-responded" {
			commands = append(commands, decision(p.Approval.ID, p.Approval.Approved, p.Approval.Reason))
		}
	}
	if err == nil && (len(commands) == 0 || len(commands) > events.MaxToolCalls) {
		err = invalid("messages", "messages must end with the user's new message, or with the assistant's whose calls the user has decided")
	}
	return commands, err
}

// newInUIChat takes the last message and the system messages. The client's copy of the history is not trusted.
func (c *chat) newInUIChat(asked *chatRequest) (*input, error) {
	in, last := &input{}, len(asked.Messages)-1
	if asked.Messages[last].Role != string(events.RoleUser) {
		return nil, invalid("messages", "messages must end with a message of the user")
	}
	err := in.addInstructions(c.request, "system", asked.system)
	for i := 0; i <= last && err == nil; i++ {
		if m := &asked.Messages[i]; i == last || m.Role == "system" {
			err = c.addUIMessage(in, m)
		}
	}
	return in, err
}

func (c *chat) addUIMessage(in *input, m *uiMessage) error {
	parts, err := m.parts()
	for i := 0; i < len(parts) && err == nil; i++ {
		switch p := &parts[i]; {
		case strings.HasPrefix(p.Type, "data-"): // for the page, not the model
		case m.Role == "system":
			err = in.addInstructions(c.request, "messages", p.Text)
		case p.Type == "text":
			in.addText(p.Text)
		default:
			err = in.addFile(p)
		}
	}
	return err
}

var audioFormats = map[string]string{"audio/wav": "wav", "audio/x-wav": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}

func (in *input) addFile(p *uiPart) error {
	_, data, inline := strings.Cut(p.URL, ";base64,")
	inline = inline && strings.HasPrefix(p.URL, "data:")
	var part events.Part
	switch {
	case p.Type != "file":
		return unsupported("parts", "a user's message may have only text and file parts")
	case strings.HasPrefix(p.MediaType, "image"):
		part = events.Part{Type: events.PartImage, Image: &events.Image{URL: p.URL}}
	case !inline:
		return unsupported("parts", "only a picture can be sent by its address; send other files as a data URL")
	case strings.HasPrefix(p.MediaType, "audio"):
		part = events.Part{Type: events.PartAudio, Audio: &events.Audio{Data: data, Format: cmp.Or(audioFormats[p.MediaType], p.MediaType)}}
	default:
		part = events.Part{Type: events.PartFile, File: &events.File{Name: p.Filename, Data: p.URL}}
	}
	in.parts = append(in.parts, part)
	return nil
}

func chatSchema() *jsonschema.Schema {
	schema := schemaOf[chatRequest]()
	messages := schema.Properties["messages"]
	schema.Properties["id"].MinLength, schema.Properties["trigger"].Enum = new(1), []any{submitTrigger, regenerateTrigger}
	messages.Types, messages.Type, messages.MinItems = nil, "array", new(1)
	messages.Items.Properties["role"] = oneOf("user", "assistant", "system")
	messages.Items.Properties["parts"] = &jsonschema.Schema{Type: "array", MinItems: new(1), Items: &jsonschema.Schema{AnyOf: []*jsonschema.Schema{
		{Type: "object", Required: []string{"type", "text"}, Properties: map[string]*jsonschema.Schema{"type": oneOf("text"), "text": {Type: "string"}}},
		schemaOf[uiPart](),
	}}}
	return schema
}
