package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/redaction"
)

// style is the parameter of an ANSI sequence.
type style string

const (
	stylePlain  style = "0"
	styleBold   style = "1"
	styleDim    style = "2"
	styleRed    style = "31"
	styleGreen  style = "32"
	styleYellow style = "33"
	styleCyan   style = "36"
)

const (
	labelWidth   = 9
	excerptRunes = 160
)

// eventPrinter shows events to a person, a fact to a line.
type eventPrinter struct {
	out   io.Writer
	color bool
	// feed is for a reader who did not send the turns: each event gets its time,
	// user and session, and each window its last message.
	feed bool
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
		line(styleCyan, "handoff", "%s", strings.TrimSpace(describeHandoff(e)+"\n"+e.Summary))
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
		line(styleCyan, "closed", "%s", strings.TrimSpace(e.Reason+"\n"+e.Summary))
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

// indented makes text printable, and indents its further lines so that none can pass for another event.
func indented(text string, width int) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	return strings.Join(lines, "\n"+strings.Repeat(" ", width))
}

// line prints text after a label.
func (p *eventPrinter) line(margin string, s style, label, text string) {
	p.endStreaming()
	text = indented(text, len([]rune(margin))+labelWidth)
	if s == styleDim {
		text = p.paint(s, text)
	}
	_, _ = fmt.Fprintf(p.out, "%s%s%s\n", p.paint(styleDim, margin), p.label(s, label), text)
}

func (p *eventPrinter) label(s style, label string) string {
	return p.paint(s, fmt.Sprintf("%-*s ", labelWidth-1, label))
}

func (p *eventPrinter) paint(s style, text string) string {
	if !p.color || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[" + string(stylePlain) + "m"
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

// lastText is the text of a window's last message.
func lastText(e *events.Event) string {
	var request struct {
		Messages []struct {
			Content events.Content `json:"content"`
		} `json:"messages"`
	}
	if err := json.Unmarshal(e.Request, &request); err != nil || len(request.Messages) == 0 {
		return ""
	}
	return request.Messages[len(request.Messages)-1].Content.String()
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

// excerpt fits text on one line. It keeps both ends, since what the user said
// may follow quoted memories.
func excerpt(text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > excerptRunes {
		runes = slices.Concat(runes[:excerptRunes/2], []rune(" … "), runes[len(runes)-excerptRunes/2:])
	}
	return printable(string(runes))
}

// printable spells out the characters with which text could steer a terminal
// or reorder what it shows. It leaves valid JSON valid.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// caption opens a paragraph with a remark of the program's own.
func (p *eventPrinter) caption(text string) {
	_, _ = fmt.Fprintf(p.out, "\n%s\n", p.paint(styleBold, "# "+text))
}
