package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/recall"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
)

// Bounds on the memories in one event and its entry. The best come first, so the weakest go.
const (
	maxTurnMemoryBytes   = 24 << 10
	maxRecallMemoryBytes = 512 << 10
)

// remember puts the turns that left a window into long-term memory.
func (f *fold) remember(s *session, left []window.Message) {
	for i := range left {
		m := &left[i]
		if m.Kind != window.User && m.Kind != window.Assistant {
			continue
		}
		if text := m.Text(); strings.TrimSpace(text) != "" {
			if m.Vector == nil {
				m.Vector = m.Local
			}
			item := recall.Item{
				Text: text, Speaker: m.Speaker, FromUser: m.Kind == window.User, Time: timeOf(m.Time),
				SourceID: m.ID, Session: s.Run, Vector: f.vectorOf(text, m.Vector), Model: f.u.Model,
			}
			if f.u.Model == f.model {
				item.Local = f.local
			}
			f.u.memory.Add(item, f.settings.Conversation.Retrieval.MaxMemories)
		}
	}
}

// search is the one ranking that a turn and the recall command share.
func (f *fold) search(said topic.Turn, limit int, minScore float64, maxBytes int) []window.Memory {
	if limit == 0 || f.u.memory.Empty() {
		return nil
	}
	hits := f.u.memory.Search(recall.Query{
		Text: said.Text, Vector: said.Vector, Model: said.Model, Now: timeOf(f.now), Limit: limit, MinScore: minScore,
	})
	var memories []window.Memory
	for i := range hits {
		memory := memoryOf(&hits[i])
		if maxBytes -= memorySize(&memory); maxBytes < 0 {
			break
		}
		memories = append(memories, memory)
	}
	return memories
}

func memoryOf(hit *recall.Hit) window.Memory {
	return window.Memory{ID: hit.ID, Text: hit.Text, Speaker: speakerOf(hit), Score: hit.Score, Time: hit.Time.UnixNano(), SourceIDs: hit.SourceIDs}
}

func eventMemory(m *window.Memory) events.Memory {
	return events.Memory{ID: m.ID, Text: m.Text, Score: m.Score, Time: timeOf(m.Time), SourceIDs: m.SourceIDs}
}

// memorySize is at least what a memory takes in an event or an entry.
func memorySize(m *window.Memory) int {
	size := 128 + len(m.ID) + len(m.Speaker) + quotedSize(m.Text)
	for _, id := range m.SourceIDs {
		size += quotedSize(id) + 1
	}
	return size
}

func memoriesSize(memories []window.Memory) int {
	if len(memories) == 0 {
		return 0
	}
	return maxTurnMemoryBytes
}

func (f *fold) recallForTurn(s *session, said topic.Turn) {
	if retrieval := &f.settings.Conversation.Retrieval; f.mode != replaying {
		if f.e.memories = nil; retrieval.Enabled {
			f.e.memories = f.search(said, retrieval.MaxResults, retrieval.MinScore, maxTurnMemoryBytes)
		}
	}
	s.Recalled = f.e.memories
}

func (f *fold) answerRecall() {
	if c, retrieval := &f.e.Command, &f.settings.Conversation.Retrieval; f.mode != replaying {
		minScore := retrieval.MinScore
		if c.MinScore != nil {
			minScore = *c.MinScore
		}
		maxBytes := min(maxRecallMemoryBytes, maxEntryBytes-decisionBytes-len(c.Query))
		f.e.memories = f.search(f.said(), cmp.Or(c.Limit, retrieval.MaxResults), minScore, maxBytes)
	}
	event := f.event(events.Recalled, nil)
	for i := range f.e.memories {
		event.Memories = append(event.Memories, eventMemory(&f.e.memories[i]))
	}
	f.answerSender(event)
}

// opener is the start of a user turn that opened a topic.
type opener struct {
	_    struct{} `cbor:",toarray"`
	Text string
	// Vector is kept only if it cannot be made again.
	Vector embedding.Vector
}

func (f *fold) noteOpener(s *session, said topic.Turn) {
	const maxOpeners, maxOpenerBytes = 16, 256
	if len(s.Openers) == maxOpeners {
		s.Openers = slices.Delete(s.Openers, 0, 1)
	}
	text := said.Text
	if len(text) > maxOpenerBytes {
		text = strings.Clone(strings.ToValidUTF8(text[:maxOpenerBytes], ""))
	}
	s.Openers = append(s.Openers, opener{Text: text, Vector: f.e.vector})
}

func (f *fold) countTopics(s *session) {
	for _, o := range s.Openers {
		if f.u.Frequent == nil {
			f.u.Frequent = &topic.Frequent{}
		}
		f.u.Frequent.Observe(topic.Turn{Text: o.Text, Vector: f.vectorOf(o.Text, o.Vector), Model: f.u.Model})
	}
}

func (u *User) frequentTopics() []string {
	if u.Frequent == nil {
		return nil
	}
	return u.Frequent.Labels()
}

// archive writes expired turns with nothing that leads back to the user: no
// id, no speaker's name, no time of day and no placeholder's number.
func (f *fold) archive(expired []recall.Hit) {
	const shortestTellingID = 4
	if f.settings.Retention.OnExpiry != settings.ExpiryArchive {
		return
	}
	for _, hit := range expired {
		text := redaction.ReplacePlaceholders(hit.Text, func(token string) string {
			kind, _ := parsePlaceholder(token)
			return redaction.Mask(kind)
		})
		if len(f.u.id) >= shortestTellingID {
			text = strings.ReplaceAll(text, f.u.id, redaction.Mask("USER"))
		}
		hit.Speaker = ""
		line := hit.Time.UTC().AppendFormat(append(f.out.Expired, `{"day":"`...), time.DateOnly)
		line = events.AppendString(append(line, `","role":`...), speakerOf(&hit))
		f.out.Expired = append(events.AppendString(append(line, `,"text":`...), text), "}\n"...)
	}
}
