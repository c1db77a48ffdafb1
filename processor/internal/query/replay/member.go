package replay

import (
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
	"github.com/turnfold/turnfold/state"
)

// memberBytes estimates a member's heap beside the state: mostly its cipher.
const memberBytes = 1400

// member is a user in a pass.
type member struct {
	*users.User
	history
	// hasKey is cleared when the stored key record changes.
	hasKey bool
	// due are the member's records in the round being folded.
	due  []int
	size int
}

// history is what a pass has learnt of one generation of a user.
type history struct {
	// other is the user under the settings that a diff tries.
	other *state.User
	// forgotten is nil unless the job filters what is forgotten, and the user has had something forgotten.
	forgotten *state.ForgetFilter
	// backfill is nil outside [Source.Backfill].
	backfill *state.Backfill
	// earlier holds the episodes that an earlier release folded a part of.
	earlier map[uint64]bool
	// counted means that the state's seq is that of the user's last event.
	counted bool
	// partial means that the state lacks something: its start, or entries on the way.
	partial bool
	// unreadable counts the entries that could not be opened, and panicked is set if
	// one broke the fold, so that the state was dropped.
	unreadable int
	panicked   bool
}

// rekey takes the user's key record as it is stored now, without the originals.
func (m *member) rekey(stored *users.User) {
	if m.User == nil || stored.Key == nil || stored.Secrets.Generation != m.Secrets.Generation {
		stored.Secrets.Originals = nil
		m.User, m.history = stored, history{}
	}
}

// weigh returns how much the member has grown since the last call.
func (m *member) weigh() int {
	before := m.size
	m.size = memberBytes
	for _, held := range [...]*state.User{m.State, m.other} {
		if held != nil {
			m.size += held.Size()
		}
	}
	if m.backfill != nil {
		m.size += m.backfill.Size()
	}
	return m.size - before
}

// step is one entry, folded again.
type step struct {
	// entry is nil if its user is erased, and with err.
	entry *state.Entry
	state.Outcome
	err error
	// jump means that the entry does not begin at the event where the last one ended.
	jump bool
	// earlier means that an earlier release folded the entry or a part of its session, so its events may differ.
	earlier bool
}

// differs reports whether the events are not those that were published.
func (s *step) differs() bool { return !s.Incomplete && !s.earlier && s.Digest != s.entry.Digest }

// replay folds a record as it was first folded.
func (m *member) replay(ring *keyring.Ring, r *record) (s step) {
	if r.damage != nil {
		return step{err: r.damage}
	}
	seq := m.Secrets.Seq
	if m.State != nil {
		seq = m.State.Seq()
	}
	s.entry, s.Outcome, s.err = m.Replay(ring, r.rules, r.Record)
	s.earlier = s.entry != nil && m.followsEarlierFold(s.entry) && (s.entry.EarlierFold() || s.Digest != s.entry.Digest)
	if r.Generation == 0 {
		return s
	}
	switch {
	case s.err != nil:
		m.partial, m.counted = true, false
		if entry, _ := m.Entry(ring, r.Record); entry != nil {
			m.State, m.panicked = nil, true
		} else {
			m.unreadable++
		}
	case s.entry != nil && !s.entry.OnlyRejects():
		s.jump = m.counted && s.entry.Seq != seq
		m.counted = !s.Incomplete && !s.earlier && !s.differs()
		m.partial = m.partial || !m.counted || s.entry.Seq != seq
	}
	return s
}

// followsEarlierFold reports whether an earlier release folded the entry, or another of one of its episodes.
// The live session then went on from that release's state, which folding its entries today need not give.
func (m *member) followsEarlierFold(e *state.Entry) bool {
	if e.EarlierFold() && e.Episode != 0 {
		if m.earlier == nil {
			m.earlier = map[uint64]bool{}
		}
		m.earlier[e.Episode] = true
	}
	follows := e.EarlierFold() || m.earlier[e.Episode]
	for _, step := range e.Steps {
		follows = follows || m.earlier[step.Episode]
	}
	return follows
}
