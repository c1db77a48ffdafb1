package state

import (
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/policies/topic"
)

// topics follows what an episode is about.
type topics struct {
	Tracker topic.Tracker `cbor:"1,keyasint"`
	// Current is the topic of the latest user turn.
	Current int `cbor:"2,keyasint,omitempty"`
	// Openers count towards frequent topics only at the close, so that a hard reset leaves no trace.
	Openers []opener `cbor:"3,keyasint,omitempty"`
}

// opener is the start of a user turn that opened a topic.
type opener struct {
	Text string `cbor:"1,keyasint,omitempty"`
	// Vector is kept only if it cannot be made again.
	Vector embedding.Vector `cbor:"2,keyasint,omitzero"`
	TurnID string           `cbor:"3,keyasint,omitempty"`
}

func (t *topics) addOpener(o opener) {
	const maxOpeners, maxOpenerBytes = 16, 256
	if len(t.Openers) == maxOpeners {
		t.Openers = slices.Delete(t.Openers, 0, 1)
	}
	if len(o.Text) > maxOpenerBytes {
		o.Text = strings.Clone(strings.ToValidUTF8(o.Text[:maxOpenerBytes], ""))
	}
	t.Openers = append(t.Openers, o)
}

func (t *topics) dropOpeners(match func(id, turnID string) bool) {
	t.Openers = slices.DeleteFunc(t.Openers, func(o opener) bool { return o.TurnID == "" || match(o.TurnID, o.TurnID) })
}

// clear forgets every topic. Ids keep rising, so that no two topics of an episode share one.
func (t *topics) clear() {
	t.Tracker, t.Openers = topic.Tracker{Active: topic.Subject{ID: max(t.Tracker.Highest, t.Current) + 1}}, nil
}

func (t *topics) dropVectors() {
	for i := range t.Openers {
		t.Openers[i].Vector = nil
	}
}

func (t *topics) size() int {
	size := t.Tracker.Size()
	for i := range t.Openers {
		size += 48 + len(t.Openers[i].Text) + len(t.Openers[i].Vector)
	}
	return size
}

func (r *Rules) detects() bool { return r.settings.Conversation.TopicSwitch.Detection != settings.Off }

// tracked hides a turn from the tracker when detection is off.
func (r *Rules) tracked(said topic.Turn) topic.Turn {
	if !r.detects() {
		return topic.Turn{}
	}
	return said
}

// switchAction says what follows from a decision on the topic.
func (r *Rules) switchAction(decision topicDecision) string {
	if decision.Change == topic.None {
		return settings.ActionNone
	}
	return r.settings.Conversation.TopicSwitch.Action
}

func (a *applier) countTopics(s *session) {
	for _, o := range s.Topics.Openers {
		if a.u.Frequent == nil {
			a.u.Frequent = &topic.Frequent{}
		}
		a.u.Frequent.Observe(topic.Turn{Text: o.Text, Vector: a.vectorOf(o.Text, o.Vector), Model: a.u.Embedder})
	}
}

func (u *User) frequentTopics() []string {
	if u.Frequent == nil {
		return nil
	}
	return u.Frequent.Labels()
}
