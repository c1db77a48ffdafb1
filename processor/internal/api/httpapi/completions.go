package httpapi

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/api/live"
)

func init() {
	register(route{pattern: "POST /v1/chat/completions", handle: withChat((*chat).createCompletion)})
}

type chatMessage struct {
	Role    string         `json:"role"`
	Name    string         `json:"name"`
	Content jsontext.Value `json:"content"`
}

func (c *chat) createCompletion() error {
	if strings.TrimSpace(c.Header.Get(taskHeader)) != "" {
		return unsupported(taskHeader, "requests for titles, tags and the like would enter the history; have the client send them straight to a model")
	}
	if err := c.useSession(sessionHeader, c.Header.Get(sessionHeader)); err != nil {
		return err
	}
	fields, err := c.readObject()
	if err != nil {
		return err
	}
	var messages list[chatMessage]
	var streams, store bool // store asks OpenAI for a copy to train on, which means nothing here
	var options struct {
		IncludeUsage bool `json:"include_usage"`
	}
	if err := cmp.Or(
		fields.take("messages", &messages, "an array of chat messages"), fields.take("stream", &streams, "true or false"),
		fields.take("stream_options", &options, "an object"), fields.take("store", &store, "true or false"),
	); err != nil {
		return err
	}
	in, err := c.newInChat(messages)
	if err != nil {
		return err
	}
	turn, err := c.userTurn(c.commandID(), in, fields)
	if err := cmp.Or(err, fields.refuseRest()); err != nil {
		return err
	}
	f, err := c.begin(turn)
	if err != nil {
		return err
	}
	enc := &completionEncoder{includeUsage: options.IncludeUsage, completion: completion{
		ID: "chatcmpl-" + f.ID, Object: "chat.completion", Created: f.Time.Unix(), Model: cmp.Or(turn.RequestType, defaultModel),
	}}
	if streams {
		enc.out, enc.Object = c.openStream(), "chat.completion.chunk"
		enc.send(completionChoice{Delta: &completionMessage{Role: events.RoleAssistant, Content: new("")}})
		c.stream(f, enc.out, enc)
		return nil
	}
	updates, err := f.Collect(c.ctx, c.keepWaiting)
	if err != nil {
		return err
	}
	return enc.writeWhole(c.request, updates)
}

// newInChat takes the last message and the system messages. The client's copy of the history is not trusted.
func (c *chat) newInChat(messages []chatMessage) (*input, error) {
	if len(messages) == 0 || messages[len(messages)-1].Role != string(events.RoleUser) {
		return nil, invalid("messages", "messages must end with the user's new message; Turnfold has the history, and runs the tools")
	}
	in := &input{name: messages[len(messages)-1].Name}
	for i, m := range messages {
		instructs := m.Role == "system" || m.Role == "developer"
		if !instructs && i < len(messages)-1 || len(m.Content) == 0 {
			continue
		}
		var content events.Content
		param := fmt.Sprintf("messages[%d].content", i)
		err := decodeValue(param, m.Content, &content, fmt.Sprintf("a string, or an array of at most %d parts", events.MaxParts))
		switch {
		case err != nil:
		case instructs:
			err = in.addInstructions(c.request, param, content.String())
		case content.Parts != nil:
			in.parts = content.Parts
		default:
			in.addText(content.Text)
		}
		if err != nil {
			return nil, err
		}
	}
	return in, nil
}

// completion is a whole answer, or one chunk of a stream.
type completion struct {
	ID       string             `json:"id"`
	Object   string             `json:"object"`
	Created  int64              `json:"created"`
	Model    string             `json:"model"`
	Choices  []completionChoice `json:"choices"`
	Usage    *events.Usage      `json:"usage,omitzero"`
	Turnfold *ending            `json:"turnfold,omitzero"`
}

type completionChoice struct {
	Index        int                `json:"index"`
	Message      *completionMessage `json:"message,omitzero"`
	Delta        *completionMessage `json:"delta,omitzero"`
	FinishReason *string            `json:"finish_reason"`
}

type completionMessage struct {
	Role    events.Role `json:"role,omitzero"`
	Content *string     `json:"content,omitzero"`
}

// completionEncoder makes one text of a turn's messages, with an empty line between them.
type completionEncoder struct {
	completion
	out          *eventStream
	includeUsage bool
	separator    string
}

// textOf returns what an update adds to the text.
func (e *completionEncoder) textOf(u live.Update) (text string) {
	switch u.Kind {
	case live.Text:
		text, e.separator = e.separator+u.Text, ""
	case live.MessageEnd:
		e.separator = "\n\n"
	}
	return text
}

func (e *completionEncoder) send(choices ...completionChoice) {
	e.Choices = choices
	e.out.sendJSON("", &e.completion)
}

func (e *completionEncoder) update(u live.Update) {
	if text := e.textOf(u); text != "" {
		e.send(completionChoice{Delta: &completionMessage{Content: &text}})
	}
	if u.Kind != live.End {
		return
	}
	if err := completionError(u.Result); err != nil {
		e.fail(err)
		return
	}
	e.Turnfold = endingOf(u.Result)
	e.send(completionChoice{Delta: &completionMessage{}, FinishReason: finishReason(u.Result)})
	if e.includeUsage {
		e.Usage = &u.Result.Usage
		e.send()
	}
	e.out.sendDone()
}

func (e *completionEncoder) fail(err *apiError) {
	e.out.sendJSON("", errorBody{*err})
	e.out.sendDone()
}

func (e *completionEncoder) writeWhole(r *request, updates []live.Update) error {
	result := updates[len(updates)-1].Result
	if err := completionError(result); err != nil {
		return err
	}
	var text strings.Builder
	for _, u := range updates {
		text.WriteString(e.textOf(u))
	}
	e.Choices = []completionChoice{{Message: &completionMessage{events.RoleAssistant, new(text.String())}, FinishReason: finishReason(result)}}
	e.Usage, e.Turnfold = &result.Usage, endingOf(result)
	return r.writeJSON(http.StatusOK, &e.completion)
}

// completionError also covers an overtaken turn, which this protocol could only pass off as a whole answer.
func completionError(result *live.Result) *apiError {
	switch result.Outcome {
	case live.Failed:
		return failureOf(result)
	case live.Superseded:
		return refuse(http.StatusConflict, string(events.CodeSuperseded), "a newer message, a reset or a close came before the answer; drop this one")
	}
	return nil
}

func finishReason(result *live.Result) *string {
	if result.FinishReason == "length" || result.FinishReason == "content_filter" {
		return &result.FinishReason
	}
	return new("stop")
}
