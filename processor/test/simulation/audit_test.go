package simulation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/events"
)

// audit judges everything that was ever in the output against what was sent.
func (w *world) audit() error {
	byUser, ids := map[string][]*events.Event{}, map[string]bool{}
	for _, m := range w.events.history {
		if m.Subject == w.subjects.Cursor {
			continue
		}
		e, err := events.DecodeEvent(m.Data)
		if err != nil {
			return err
		}
		if ids[e.ID] && e.Type != events.Rejected {
			return fmt.Errorf("event %s (%s for %s) was published twice", e.ID, e.Type, e.CauseID)
		}
		ids[e.ID], byUser[e.UserID] = true, append(byUser[e.UserID], e)
	}
	for _, p := range w.people {
		for _, check := range []func([]*events.Event) error{p.eachCommandOnceInOrder, p.gaplessSeq, p.unbrokenSessions} {
			if err := check(byUser[p.id]); err != nil {
				return fmt.Errorf("%s: %w", p.id, err)
			}
		}
	}
	return nil
}

func (p *person) eachCommandOnceInOrder(got []*events.Event) error {
	var sent, answered []string
	refused := map[string]bool{} // a repeat of these is answered too
	for _, c := range p.sent {
		sent = append(sent, c.ID)
	}
	for _, e := range got {
		refused[e.CauseID] = refused[e.CauseID] || e.Code == events.CodeUnavailable
		if e.Type != events.Closed && (!refused[e.CauseID] || !slices.Contains(answered, e.CauseID)) {
			answered = append(answered, e.CauseID)
		}
	}
	if !slices.Equal(sent, answered) {
		return fmt.Errorf("sent %v\nbut answered %v", sent, answered)
	}
	return nil
}

func (p *person) gaplessSeq(got []*events.Event) error {
	var seq uint64
	for _, e := range got {
		if e.Type == events.Rejected {
			continue
		}
		if seq++; e.Seq != seq {
			return fmt.Errorf("%s for %s has seq %d, want %d", e.Type, e.CauseID, e.Seq, seq)
		}
	}
	return nil
}

// unbrokenSessions checks that state and originals last as long as their session, that
// each session closes once, and that nothing outlives an erasure.
func (p *person) unbrokenSessions(got []*events.Event) error {
	var previous string
	var said, erased []string
	open, holdsFirstEmail := false, false
	for _, e := range got {
		open = open || e.Type == events.Window || e.Type == events.Reply
		switch e.Type {
		case events.Window:
			var request struct {
				Messages []struct {
					Content string `json:"content"`
				} `json:"messages"`
			}
			if err := json.Unmarshal(e.Request, &request); err != nil {
				return err
			}
			text := fmt.Sprint(request.Messages)
			if !strings.Contains(text, previous) || strings.Contains(text, p.email()) {
				return fmt.Errorf("the window for %s lacks %s or shows the email: %s", e.CauseID, previous, text)
			}
			if i := slices.IndexFunc(erased, func(old string) bool { return strings.Contains(text, old) }); i >= 0 {
				return fmt.Errorf("the window for %s has the erased %s", e.CauseID, erased[i])
			}
			previous = p.says(e.CauseID)
			said = append(said, previous)
			holdsFirstEmail = holdsFirstEmail || strings.Contains(text, previous+" write to [EMAIL_1]")
		case events.Reply:
			if strings.Contains(e.Content, p.email()) != holdsFirstEmail {
				return fmt.Errorf("the reply %s is %q while the session holds the email: %v", e.CauseID, e.Content, holdsFirstEmail)
			}
		case events.Closed:
			if !open {
				return fmt.Errorf("close number %d has no open session", e.Seq)
			}
			previous, open, holdsFirstEmail = "", false, false
		case events.Erased:
			previous, open, holdsFirstEmail, erased = "", false, false, slices.Clone(said)
		}
	}
	if open {
		return fmt.Errorf("the session of %s never closed", previous)
	}
	return nil
}
