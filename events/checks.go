package events

import (
	"cmp"
	"slices"
	"strings"
)

// The checks that rows of [Commands] name.

func checkUserTurn(c *Command) *Rejection {
	switch {
	case c.Content.IsBlank():
		return Reject(CodeInvalid, "content is blank; a user turn needs text or media")
	case c.Replaces == c.ID:
		return Reject(CodeInvalid, "replaces names this turn itself; give the edited turn a new id")
	}
	if len(c.Context) > MaxPassages {
		return errTooManyPassages
	}
	return checkMedia(c.Content)
}

// checkMedia refuses what providers are known to refuse, since it would fail the turn.
func checkMedia(content Content) *Rejection {
	for i, p := range content.Parts {
		switch {
		case p.Image != nil && !slices.Contains([]string{"", "auto", "low", "high", "original"}, p.Image.Detail):
			return Reject(CodeInvalid, "content[%d].image_url.detail must be auto, low, high or original", i)
		case p.Image != nil && !hasScheme(p.Image.URL, "https://", "http://", "data:image/"):
			return Reject(CodeInvalid, "content[%d].image_url.url must start with https://, http:// or data:image/", i)
		case p.Audio != nil && p.Audio.Format != "wav" && p.Audio.Format != "mp3":
			return Reject(CodeInvalid, "content[%d].input_audio.format must be wav or mp3; convert the recording, or send its transcript", i)
		}
	}
	return nil
}

func hasScheme(url string, schemes ...string) bool {
	return slices.ContainsFunc(schemes, func(s string) bool { return len(url) >= len(s) && strings.EqualFold(url[:len(s)], s) })
}

func checkAssistantTurn(c *Command) *Rejection {
	if c.Refusal != "" && c.Content.IsBlank() {
		c.Content = Text(c.Refusal)
	}
	c.Refusal = ""
	if c.ReplyTo != "" {
		c.Channel = "" // an answer goes where its question came from
	}
	if c.Content.IsBlank() && len(c.ToolCalls) == 0 {
		return Reject(CodeInvalid, "an assistant turn needs content or tool_calls; send a fail command if the model gave neither")
	}
	return cmp.Or(c.Usage.check(), checkToolCalls(c.ToolCalls))
}

func checkHumanTurn(c *Command) *Rejection {
	if isBlank(c.Content.String()) {
		return Reject(CodeInvalid, "content is blank; a person's turn needs text")
	}
	return nil
}

func checkToolTurn(c *Command) *Rejection {
	if c.ToolCallID == "" {
		return Reject(CodeInvalid, "tool_call_id is missing; set it to the callId of the tool-authorized event")
	}
	return nil
}

func checkToolCalls(calls []ToolCall) *Rejection {
	if len(calls) > MaxToolCalls {
		return errTooManyCalls
	}
	for i, call := range calls {
		if call.Function.Name == "" || call.Type != "" && call.Type != "function" {
			return Reject(CodeInvalid, "tool_calls[%d] must have the type function and a function.name", i)
		}
		if rejection := cmp.Or(
			checkLength("a tool call's id", len(call.ID), MaxToolCallIDBytes),
			checkLength("a tool's name", len(call.Function.Name), MaxNameBytes),
		); rejection != nil {
			return rejection
		}
	}
	return nil
}

func checkTask(c *Command) *Rejection {
	if c.Instructions == nil && c.Plan == nil {
		return Reject(CodeInvalid, "a task needs instructions, a plan or both")
	}
	return nil
}

func checkReset(c *Command) *Rejection {
	c.Mode = cmp.Or(c.Mode, ModeHard)
	if c.Mode != ModeHard && c.Mode != ModeSoft {
		return Reject(CodeInvalid, "mode must be hard or soft")
	}
	return nil
}

func checkRecall(c *Command) *Rejection {
	switch {
	case isBlank(c.Query):
		return Reject(CodeInvalid, "query is blank; say what to recall")
	case c.Limit < 0 || c.Limit > MaxRecallLimit:
		return Reject(CodeInvalid, "limit must be from 1 to %d", MaxRecallLimit)
	case c.MinScore != nil && !(*c.MinScore >= 0 && *c.MinScore <= 1):
		return Reject(CodeInvalid, "minScore must be from 0 to 1")
	}
	return nil
}

func checkReplyTo(c *Command) *Rejection {
	if c.ReplyTo == "" {
		return Reject(CodeInvalid, "replyTo is missing; set it to the causeId of the event being answered")
	}
	return nil
}

func checkHandoff(c *Command) *Rejection {
	if c.To != StateHuman && c.To != StateBot {
		return Reject(CodeInvalid, "to must be human or bot")
	}
	return nil
}

func checkApprove(c *Command) *Rejection {
	switch {
	case c.CallID == "":
		return Reject(CodeInvalid, "callId is missing; set it to the callId of the approval-requested event")
	case c.Approved == nil:
		return Reject(CodeInvalid, "approved is missing; set it to true or false")
	}
	return nil
}

func checkForget(c *Command) *Rejection {
	named := 0
	for _, given := range []bool{c.TurnID != "", c.MemoryID != "", c.ProfileKey != "", c.All} {
		if given {
			named++
		}
	}
	if named != 1 || c.All && c.SessionID == "" {
		return Reject(CodeInvalid, "forget needs exactly one of turnId, memoryId, profileKey, or a sessionId with all: true")
	}
	return nil
}

func checkImport(c *Command) *Rejection {
	if len(c.Messages) == 0 || len(c.Messages) > MaxImportedMessages {
		return Reject(CodeInvalid, "messages must hold from 1 to %d messages", MaxImportedMessages)
	}
	for i := range c.Messages {
		m := &c.Messages[i]
		if isBlank(m.ID) || m.Role != RoleUser && m.Role != RoleAssistant && m.Role != RoleTool {
			return Reject(CodeInvalid, "messages[%d] needs an id, and the role user, assistant or tool", i)
		}
		if rejection := cmp.Or(
			checkLength("id", len(m.ID), MaxIDBytes), checkLength("name", len(m.Name), MaxNameBytes),
			checkLength("tool_call_id", len(m.ToolCallID), MaxToolCallIDBytes), m.Content.normalize(), checkToolCalls(m.ToolCalls),
		); rejection != nil {
			return Reject(rejection.Code, "messages[%d]: %s", i, rejection.Message)
		}
	}
	return nil
}
