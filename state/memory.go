package state

import (
	"cmp"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/recall"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
)

// Bounds on the memories in one event and its entry. The best come first, so the weakest go.
const (
	maxTurnMemoryBytes   = 24 << 10
	maxRecallMemoryBytes = 512 << 10
)

// Memory knows where a turn is from by a tag: a hash of the session's id above the
// number of the episode. In format 1 it was the number alone.
const episodeBits = 28

func tagOf(s *session) uint64 { return sessionBits(s.ID)<<episodeBits | episodeOf(s.Episode) }

func sessionBits(id string) uint64 { return xxhash.Sum64String(id)>>episodeBits | 1 }

func episodeOf(tag uint64) uint64 { return tag % (1 << episodeBits) }

func tagMayBeOf(tag uint64, sessionID string) bool {
	return tag>>episodeBits == 0 || tag>>episodeBits == sessionBits(sessionID)
}

func (a *applier) removeMemories(r *removal) {
	sources, bits := setOf(r.Sources), sessionBits(r.SessionID)
	a.u.memory.ForgetTurns(func(tag uint64, source string) bool {
		return r.All && (tag>>episodeBits == bits || tag == r.Episode) || sources[source] && (r.SessionID == "" || tagMayBeOf(tag, r.SessionID))
	})
}

// remember puts the turns that left a window into long-term memory.
func (a *applier) remember(s *session, left []window.Message) {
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
				SourceID: m.ID, Session: tagOf(s), Vector: a.vectorOf(text, m.Vector), Model: a.u.Embedder,
			}
			if a.u.Embedder == a.model {
				item.Local = a.local
			}
			a.u.memory.Add(item, a.settings.Conversation.Retrieval.MaxMemories)
		}
	}
}

// search is the one ranking that a turn and the recall command share. It leaves out
// what the episode except added, unless that is 0.
func (d *decider) search(said topic.Turn, query recall.Query, maxBytes int, except uint64) []window.Memory {
	if query.Limit == 0 || d.u.memory.Empty() {
		return nil
	}
	query.Text, query.Vector, query.Model, query.Now = said.Text, said.Vector, said.Model, d.e.Time
	var memories []window.Memory
	for _, hit := range d.u.memory.Search(query) {
		if episodeOf(hit.Session) == except {
			continue
		}
		memory := memoryOf(&hit)
		maxBytes -= memorySize(&memory)
		if maxBytes < 0 {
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

// recallForTurn leaves out what the window will hold anyway, and what the turn itself takes away.
func (d *decider) recallForTurn(s *session) {
	retrieval := &d.settings.Conversation.Retrieval
	if !retrieval.Enabled {
		return
	}
	var dropped uint64
	if d.switchAction(d.e.Topic) == settings.ActionHardReset {
		dropped = episodeOf(d.e.Episode)
	}
	var withdrawn map[string]bool
	if len(d.e.Removals) > 0 {
		withdrawn = setOf(d.e.Removals[0].Sources)
	}
	query := recall.Query{Limit: retrieval.MaxResults, MinScore: retrieval.MinScore, Skip: func(source string) bool {
		return withdrawn[source] || dropped == 0 && s.History.Holds(source)
	}}
	d.e.Memories = d.search(d.said(), query, maxTurnMemoryBytes, dropped)
}

// checkRecall keeps a service's late question from giving an erased user a new key.
func (d *decider) checkRecall(s *session) *events.Rejection {
	if kind := d.e.Sender.Kind; kind == identity.Worker || kind == identity.Tool {
		return d.checkNotErased(s)
	}
	return nil
}

func (d *decider) recall(*session) {
	c, retrieval := &d.e.Command, &d.settings.Conversation.Retrieval
	if d.e.Bare {
		c.Query, d.e.Vector = "", nil
		return
	}
	minScore := retrieval.MinScore
	if c.MinScore != nil {
		minScore = *c.MinScore
	}
	maxBytes := min(maxRecallMemoryBytes, maxEntryBytes-decisionBytes-len(c.Query))
	d.e.Memories = d.search(d.said(), recall.Query{Limit: cmp.Or(c.Limit, retrieval.MaxResults), MinScore: minScore}, maxBytes, 0)
}

func (a *applier) recall(*session) {
	event := a.event(events.Recalled, nil)
	for i := range a.e.Memories {
		event.Memories = append(event.Memories, eventMemory(&a.e.Memories[i]))
	}
	a.answerSender(event)
}
