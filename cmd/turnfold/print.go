package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/redaction"
)

// eventPrinter shows events to a person, a fact to a line.
type eventPrinter struct {
	out   io.Writer
	color bool
	// feed is for a reader who did not send the turns: each event gets its time,
	// user and session, and each window its last message.
	feed bool
	// brief leaves out the windows that follow a tool's result.
	brief bool
	// wholeSummaries is for an agent, who must read them. Others see their first lines.
	wholeSummaries bool
	// streaming says that the last line is a reply that is still being written.
	streaming bool
}

func newEventPrinter(out *os.File) *eventPrinter {
	return &eventPrinter{out: out, color: wantsColor(out)}
}

func (p *eventPrinter) print(e *events.Event) {
	margin := ""
	if p.feed {
		margin = e.Time.Local().Format("Jan _2 15:04:05 ") + excerpt(strings.TrimSuffix(e.UserID+"/"+e.SessionID, "/")) + "  "
	}
	line := func(s style, label, format string, args ...any) {
		p.line(margin, s, label, fmt.Sprintf(format, args...))
	}
	switch e.Type {
	case events.Window:
		if p.brief && e.CauseID != e.TurnID {
			return
		}
		text := lastText(e)
		if p.feed {
			line(styleBold, "said", "%s", excerpt(text))
		} else if masks := placeholdersIn(text); len(masks) > 0 {
			line(styleYellow, "masked", "the model sees %s", strings.Join(masks, ", "))
		}
		line(styleDim, "window", "%s", describeWindow(e))
	case events.Reset:
		line(styleCyan, "reset", "%s, %s", e.Mode, e.Reason)
	case events.Reply:
		p.reply(margin, e)
	case events.Delta:
		p.delta(e)
	case events.Handoff:
		line(styleCyan, "handoff", "%s", strings.TrimSpace(describeHandoff(e)+"\n"+p.summary(e.Summary)))
	case events.Message:
		line(styleBold, "message", "%s", e.Content)
	case events.ApprovalRequested:
		// Whoever approves must see all the arguments, so they are not cut.
		line(styleYellow, "approval", "%s %s waits for the %s", e.Name, e.Arguments, e.Approver)
		if p.feed {
			line(styleDim, "call", "%s", e.CallID)
		}
	case events.Forgotten:
		line(styleCyan, "forgot", "it is gone from history, summaries and memory")
	case events.Imported:
		line(styleCyan, "imported", "%d stored, %d repeated, %d expired, %d of open sessions left out", e.Counts.Stored, e.Counts.Repeated, e.Counts.Expired, e.Counts.Live)
	case events.Failed:
		line(styleRed, "failed", "%s", e.Reason)
	case events.ToolAuthorized:
		line(styleCyan, "tool", "%s %s", e.Name, excerpt(string(e.Arguments)))
	case events.ToolDenied:
		line(styleRed, "denied", "%s: %s", e.Name, excerpt(e.Reason))
	case events.Closed:
		line(styleCyan, "closed", "%s", strings.TrimSpace(e.Reason+"\n"+p.summary(e.Summary)))
	case events.SummaryRequested:
		line(styleDim, "summary", "requested from a worker")
	case events.Recalled:
		line(styleDim, "recalled", "%d found", len(e.Memories))
	case events.Erased:
		line(styleCyan, "erased", "everything held for this user is gone")
	case events.Rejected:
		line(styleRed, "rejected", "%s", e.Rejection())
	default:
		line(styleDim, excerpt(string(e.Type)), "%s", e.ID)
	}
	for _, m := range e.Memories {
		line(styleYellow, "memory", "%.2f %s", m.Score, excerpt(m.Text))
	}
}

// reply prints a reply, or ends the line on which deltas have spelt it out.
func (p *eventPrinter) reply(margin string, e *events.Event) {
	switch {
	case e.Human:
		p.line(margin, styleGreen, "agent", strings.TrimPrefix(e.Name+": "+e.Content, ": "))
	case p.streaming:
		p.endStreaming()
	default:
		p.line(margin, styleGreen, "reply", e.Content)
	}
	if e.FinishReason == "length" || e.FinishReason == "content_filter" {
		p.line(margin, styleYellow, "cut off", e.FinishReason)
	}
	if e.Usage != (events.Usage{}) {
		usage := fmt.Sprintf("%s, %d tokens in (%d cached), %d out", e.Model, e.Usage.PromptTokens, e.Usage.Prompt.CachedTokens, e.Usage.CompletionTokens)
		p.line(margin, styleDim, "model", strings.TrimPrefix(usage, ", "))
	}
}

// delta adds to the reply on the last line. The deltas must come from a client.Draft.
func (p *eventPrinter) delta(e *events.Event) {
	if e.Index == 0 && p.streaming {
		p.line("", styleDim, "again", "the model starts over")
	}
	if !p.streaming {
		_, _ = fmt.Fprint(p.out, p.label(styleGreen, "reply"))
	}
	p.streaming = true
	_, _ = fmt.Fprint(p.out, indented(e.Text, labelWidth))
}

func (p *eventPrinter) endStreaming() {
	if p.streaming {
		p.streaming = false
		_, _ = fmt.Fprintln(p.out)
	}
}

func (p *eventPrinter) summary(text string) string {
	const shown = 2
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return line == "" })
	if p.wholeSummaries || len(lines) <= shown+1 {
		return strings.Join(lines, "\n")
	}
	return fmt.Sprintf("%s\n… and %d more lines", strings.Join(lines[:shown], "\n"), len(lines)-shown)
}

func describeHandoff(e *events.Event) string {
	who := map[events.State]string{
		events.StateWaiting: "waiting for a person", events.StateHuman: "a person has the session", events.StateBot: "the bot has the session",
	}[e.State]
	return strings.TrimSuffix(cmp.Or(who, string(e.State))+": "+excerpt(e.Reason), ": ")
}

func describeWindow(e *events.Event) string {
	topic := fmt.Sprintf("topic %d", e.Topic.ID)
	if e.Topic.Change != events.TopicNone {
		topic += " " + e.Topic.Change
	}
	text := fmt.Sprintf("%s, %d of %d tokens, persona %s", topic, e.Tokens.Total, e.Tokens.Budget, e.Persona)
	if e.StablePrefix > 1 {
		text += fmt.Sprintf(", first %d messages unchanged", e.StablePrefix)
	}
	return text
}

// quotations matches a message up to the end of the last block that Turnfold quotes in it, such as a record or memories.
var quotations = regexp.MustCompile(`(?s)^.*\n</[a-z_-]+>\n\n`)

// lastText is the text of a window's last message, without what is quoted before it.
func lastText(e *events.Event) string {
	var request struct {
		Messages []struct {
			Content events.Content `json:"content"`
		} `json:"messages"`
	}
	if err := json.Unmarshal(e.Request, &request); err != nil || len(request.Messages) == 0 {
		return ""
	}
	return quotations.ReplaceAllString(request.Messages[len(request.Messages)-1].Content.String(), "")
}

func placeholdersIn(text string) (found []string) {
	const enough = 12
	redaction.ReplacePlaceholders(text, func(token string) string {
		if len(found) < enough && !slices.Contains(found, token) {
			found = append(found, token)
		}
		return token
	})
	return found
}
