package simulation

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/events"
)

// audit judges everything that was ever in the output against what was sent. After harm
// to the store, whatever is wrong must have been reported, and be the victim's alone.
func (w *world) audit() error {
	w.hear()
	if w.harm.what == "" && w.reported() {
		return fmt.Errorf("a false alarm: %s", w.firstReports())
	}
	for _, p := range w.people {
		for _, check := range []func(*world) error{
			p.eventsOnce, p.commandsOnceInOrder, p.everyTurnEnds, p.sessionsHoldTheirText, p.removedTextStaysAway, p.gatedCallsNeedOneYes, p.botKeepsQuietForPeople,
		} {
			err := check(w)
			if err != nil && (!w.reported() || w.harm.victim != nil && w.harm.victim != p) {
				return fmt.Errorf("%s: %w\nharm: %s\n%s%s", p.id, err, w.harm.what, w.firstReports(), p.story())
			}
		}
	}
	return nil
}

// hear passes new events on to the people. An event that is stored in two forms counts once.
func (w *world) hear() {
	for _, m := range w.events.everStored[w.heard:] {
		if m.Subject == w.subjects.Cursor {
			continue
		}
		e := must(events.DecodeEvent(m.Data))
		p := w.people[slices.IndexFunc(w.people, func(p *person) bool { return p.id == e.UserID })]
		first, seen := w.subjectOf[e.ID]
		// An output that lost its end gets the last commit's events again, under their ids.
		if !seen || first == m.Subject && !strings.Contains(w.harm.what, "output") {
			p.heard = append(p.heard, e)
			w.subjectOf[e.ID] = m.Subject
		}
	}
	w.heard = len(w.events.everStored)
}

// story is what a failing seed prints with -story.
func (p *person) story() string {
	if !*story {
		return ""
	}
	var text strings.Builder
	for _, c := range p.sent {
		fmt.Fprintf(&text, "sent %s\n", must(c.Encode()))
	}
	for _, e := range p.heard {
		fmt.Fprintln(&text, e.Time.Format("15:04:05"), e.Seq, e.Type, "cause", e.CauseID, "turn", e.TurnID, e.State, e.Code, e.Reason, e.CallID, e.Content)
	}
	return text.String()
}

func (p *person) command(id string) events.Command {
	if i := slices.IndexFunc(p.sent, func(c events.Command) bool { return c.ID == id }); i >= 0 {
		return p.sent[i]
	}
	return events.Command{}
}

func (p *person) eventsOnce(*world) error {
	var seq uint64
	for _, e := range p.heard {
		if e.Type == events.Rejected {
			continue
		}
		seq++
		if e.Seq != seq {
			return fmt.Errorf("%s for %s has seq %d, want %d", e.Type, e.CauseID, e.Seq, seq)
		}
	}
	return nil
}

// alwaysAnswered reports whether a command has an event of its own at once, whatever the state.
func alwaysAnswered(c events.Command) bool {
	return c.Role == events.RoleUser && c.Channel == "" || c.ReplyTo != "" ||
		slices.Contains([]events.CommandType{"nonsense", events.CommandErase, events.CommandForget}, c.Type)
}

func (p *person) commandsOnceInOrder(*world) error {
	var want, answered []string
	for _, c := range p.sent {
		if alwaysAnswered(c) {
			want = append(want, c.ID)
		}
	}
	effects := map[string]int{}
	for _, e := range p.heard {
		if slices.Contains(want, e.CauseID) && !slices.Contains(answered, e.CauseID) {
			answered = append(answered, e.CauseID)
		}
		if e.Type == events.Window || e.Type == events.Message || e.Type == events.Reply || e.Type == events.Erased {
			key := e.CauseID + " " + string(e.Type)
			effects[key]++
			if effects[key] > 1 && p.command(e.CauseID).ID != "" {
				return fmt.Errorf("%s came twice", key)
			}
		}
	}
	for i, id := range want {
		if i >= len(answered) || answered[i] != id {
			return fmt.Errorf("%s was not answered in its turn; then came %v", id, answered[min(i, len(answered)):min(i+3, len(answered))])
		}
	}
	return nil
}

// everyTurnEnds checks that nobody waits in silence, and that each session closes once.
func (p *person) everyTurnEnds(*world) error {
	waiting, open := "", false
	for _, e := range p.heard {
		switch e.Type {
		case events.Window:
			waiting, open = e.TurnID, true
		case events.Reply:
			open = true
			if !e.Interim && e.Content != "Unprompted." {
				waiting = ""
			}
		case events.Failed, events.Message:
			waiting, open = "", true
		case events.Handoff:
			waiting, open = "", open || e.State != events.StateBot
		case events.Forgotten:
			if c := p.command(e.CauseID); c.All || c.TurnID == waiting {
				waiting, open = "", open && !c.All
			}
		case events.Erased:
			waiting, open = "", false
		case events.Closed:
			if waiting != "" && e.Reason != events.ReasonMaxTurns { // which a newer turn causes
				return fmt.Errorf("turn %s got no word before close number %d", waiting, e.Seq)
			}
			open = false
		}
	}
	if open || waiting != "" {
		return fmt.Errorf("the session never closed, with %q waiting", waiting)
	}
	return p.lastTurnWasServed()
}

// lastTurnWasServed covers a turn in a burst, which has no event until the quiet.
func (p *person) lastTurnWasServed() error {
	for _, c := range slices.Backward(p.sent) {
		switch {
		case slices.Contains([]events.CommandType{events.CommandErase, events.CommandForget}, c.Type):
			return nil
		case c.Role != events.RoleUser:
		case slices.ContainsFunc(p.heard, func(e *events.Event) bool {
			return e.TurnID == c.ID || e.CauseID == c.ID || slices.Contains(e.EarlierTurnIDs, c.ID)
		}):
			return nil
		default:
			return fmt.Errorf("turn %s got no event", c.ID)
		}
	}
	return nil
}

var placeholder = regexp.MustCompile(`^ Write to (\[EMAIL_\d+\])`)

// placeholderIn returns the placeholder that a window shows after what a user said.
func placeholderIn(window *events.Event, said string) string {
	_, rest, _ := bytes.Cut(window.Request, []byte(said))
	if found := placeholder.FindSubmatch(rest); found != nil {
		return string(found[1])
	}
	return ""
}

// sessionsHoldTheirText checks that state and originals last from one turn to the next.
func (p *person) sessionsHoldTheirText(*world) error {
	previous := ""
	for _, e := range p.heard {
		c := p.command(e.CauseID)
		switch {
		case e.Type == events.Window:
			text := string(e.Request)
			if c.Replaces != "" || p.command(e.TurnID).Replaces != "" || p.command(e.TurnID).Channel != "" {
				previous = ""
			}
			if !strings.Contains(text, previous) || !strings.Contains(text, p.says(e.TurnID)) || strings.Contains(text, p.email()) {
				return fmt.Errorf("the window for %s lacks %q or its turn, or shows the email: %s", e.CauseID, previous, text)
			}
			previous = p.says(e.TurnID)
		case e.Type == events.Reply && strings.Contains(c.Content.Text, "EMAIL") && !strings.Contains(e.Content, p.email()):
			return fmt.Errorf("the reply %s is %q", e.CauseID, e.Content)
		case slices.Contains([]events.Type{events.Closed, events.Erased, events.Reset, events.Forgotten, events.Message}, e.Type):
			previous = ""
		}
	}
	return nil
}

// removedTextStaysAway checks that what was erased or forgotten is in no later event, and no stored one.
func (p *person) removedTextStaysAway(w *world) error {
	var said, removed []string
	shows := func(event []byte) string {
		if i := slices.IndexFunc(removed, func(text string) bool { return bytes.Contains(event, []byte(text)) }); i >= 0 {
			return removed[i]
		}
		return ""
	}
	for _, e := range p.heard {
		if text := shows(e.AppendJSON(nil)); text != "" {
			return fmt.Errorf("the %s for %s has %s, which was removed", e.Type, e.CauseID, text)
		}
		switch c := p.command(e.CauseID); {
		case e.Type == events.Window || e.Type == events.Message:
			said = append(said, p.says(e.TurnID))
		case e.Type == events.Erased, e.Type == events.Forgotten && c.All:
			removed = append(removed, said...)
		case e.Type == events.Forgotten:
			removed = append(removed, p.says(c.TurnID))
		}
	}
	for _, m := range w.events.on(w.env.Settings.Namespace.OutFilter("", "", p.id), 1, w.events.end()) {
		if text := shows(m.Data); text != "" {
			return fmt.Errorf("the stored event on %s has %s, which was removed", m.Subject, text)
		}
	}
	return nil
}

func (p *person) gatedCallsNeedOneYes(*world) error {
	asked := map[string]bool{}
	for _, e := range p.heard {
		switch c := p.command(e.CauseID); {
		case e.Type == events.ApprovalRequested:
			asked[e.CallID] = true
		case e.Type == events.ToolAuthorized && e.Name == "refund" && (!asked[e.CallID] || c.CallID != e.CallID || !*c.Approved):
			return fmt.Errorf("call %s ran on %s without a yes, after a no, or twice", e.CallID, e.CauseID)
		case e.Type == events.ToolAuthorized, e.Type == events.ToolDenied:
			delete(asked, e.CallID)
		}
	}
	return nil
}

func (p *person) botKeepsQuietForPeople(*world) error {
	withPerson := false
	for _, e := range p.heard {
		switch {
		case e.Type == events.Handoff:
			withPerson = e.State != events.StateBot
		case e.Type == events.Closed, e.Type == events.Erased, e.Type == events.Forgotten && p.command(e.CauseID).All:
			withPerson = false
		case withPerson && (e.Type == events.Window || e.Type == events.Reply && !e.Human):
			return fmt.Errorf("the bot got a %s for %s while a person had the session", e.Type, e.CauseID)
		}
	}
	return nil
}
