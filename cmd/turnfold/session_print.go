package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/admin"
	"github.com/turnfold/turnfold/state"
)

// session draws a session: what it is, its turns under their topics, and its window's tokens.
func (p *eventPrinter) session(s admin.Session, view *state.SessionView) {
	fact := func(label, text string) {
		if text != "" {
			p.line("", styleBold, label, text)
		}
	}
	fact("session", fmt.Sprintf("%s of %s, %s", cell(s.SessionID), cell(s.UserID), sessionState(s)))
	fact("serving", fmt.Sprintf("role %s, persona %s, channel %s, locale %s", cell(view.Role), cell(view.Persona), cell(view.Channel), cell(view.Locale)))
	fact("active", localTime(view.LastActive))
	fact("state", string(view.State))
	for _, a := range view.Approvals {
		fact("approval", fmt.Sprintf("%s by the %s, until %s: %s", cell(a.CallID), a.Approver, localTime(a.Deadline), excerpt(a.Name+" "+string(a.Arguments))))
	}
	switch {
	case len(view.OpenCalls) > 0:
		fact("calls", fmt.Sprintf("%s, until %s", cell(strings.Join(view.OpenCalls, ", ")), localTime(view.Deadline)))
	case view.Open && view.State != events.StateBot:
		fact("until", localTime(view.Deadline))
	case view.Open && len(view.Approvals) == 0:
		fact("closes", localTime(view.Deadline))
	}
	fact("task", view.Instructions)
	fact("plan", view.Plan)
	fact("summary", strings.TrimSpace(view.Summary))

	heading := ""
	for i := range view.Turns {
		turn := &view.Turns[i]
		if next := topicHeading(turn); next != heading && (heading == "" || turn.Kind == string(events.RoleUser)) {
			heading = next
			p.caption(heading)
		}
		p.turn(turn)
	}
	if view.Open {
		p.tokens(view.Tokens)
	}
}

func topicHeading(turn *state.TurnView) string {
	if turn.Parked {
		return fmt.Sprintf("topic %d, parked", turn.Topic.ID)
	}
	return fmt.Sprintf("topic %d", turn.Topic.ID)
}

func (p *eventPrinter) turn(turn *state.TurnView) {
	clock, score, s, label := "", "", styleDim, excerpt(turn.Kind)
	if !turn.Time.IsZero() {
		clock = turn.Time.Local().Format("15:04:05")
	}
	text := turn.Text
	switch events.Role(turn.Kind) {
	case events.RoleUser:
		s, score = styleBold, fmt.Sprintf("score %.2f", turn.Topic.Score)
		if turn.Topic.Change != events.TopicNone {
			score += " " + cell(turn.Topic.Change)
		}
	case events.RoleAssistant:
		s, label = styleGreen, "bot"
	default:
		text = excerpt(text)
	}
	text += mediaLines(turn.Media)
	for _, call := range turn.ToolCalls {
		text += "\ncalls " + excerpt(call.Function.Name+" "+call.Function.Arguments)
	}
	p.line(fmt.Sprintf("%-8s %5d tokens  %-19s  ", clock, turn.Tokens, score), s, label, strings.TrimSpace(text))
}

func mediaLines(parts []events.Part) (lines string) {
	for _, part := range parts {
		if part.Type != events.PartText {
			lines += fmt.Sprintf("\n(%s)", part.Type)
		}
	}
	return lines
}

// usage draws what workers reported for all of a user's sessions, by persona and in all.
func (p *eventPrinter) usage(totals admin.UserTotals) {
	if len(totals.Usage) == 0 {
		return
	}
	row := func(label string, u events.Usage) {
		p.line("", stylePlain, label, fmt.Sprintf("%d tokens: %d prompt (%d cached), %d completion", u.TotalTokens, u.PromptTokens, u.Prompt.CachedTokens, u.CompletionTokens))
	}
	p.caption(fmt.Sprintf("usage of this user, by persona; %d tokens today", totals.TokensToday))
	var sum events.Usage
	for _, persona := range slices.Sorted(maps.Keys(totals.Usage)) {
		row(cell(persona), totals.Usage[persona])
		sum.Add(totals.Usage[persona])
	}
	row("total", sum)
}

func (p *eventPrinter) tokens(t events.Tokens) {
	p.caption(fmt.Sprintf("window: %d of %d tokens", t.Total, t.Budget))
	for _, section := range []struct {
		name   string
		tokens int
	}{
		{"system", t.System}, {"tools", t.Tools}, {"task", t.Task}, {"summary", t.Summary},
		{"memories", t.Memories}, {"history", t.History}, {"results", t.ToolResults},
	} {
		bar := strings.Repeat("#", (barWidth*section.tokens+t.Total-1)/max(t.Total, 1)*min(section.tokens, 1))
		p.line("", stylePlain, section.name, strings.TrimRight(fmt.Sprintf("%6d  %s", section.tokens, bar), " "))
	}
}
