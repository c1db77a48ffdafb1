package window

import (
	"slices"

	"github.com/turnfold/turnfold/policies/summary"
)

// The cuts, in order of priority. Each runs only if the window is still over budget.
var (
	// Cuts that spare the newest user message and the newest calls.
	pastCuts = [...]func(*Editor){
		(*Editor).dropOldProviderData,
		func(e *Editor) { e.condenseResults(e.lastIndex(Assistant), e.fullLength()) },
		(*Editor).dropOldMedia,
		(*Editor).dropMemories,
		func(e *Editor) { e.shareAmongNewResults(e.room.tokens / 2) },
		(*Editor).shedRecord,
		func(e *Editor) { e.condenseResults(e.previousStart(), summary.Brief) },
		func(e *Editor) { e.evictExchanges(e.previousStart) },
		func(e *Editor) { e.condenseResults(e.lastIndex(Assistant), summary.Brief) },
		(*Editor).compactRecord,
		func(e *Editor) { e.squeezeRecord(e.room.tokens / 3) },
		func(e *Editor) { e.evictExchanges(e.currentStart) },
		(*Editor).evictStartOfBurst,
		(*Editor).evictOldCalls,
	}
	presentCuts = [...]func(*Editor){
		func(e *Editor) { e.squeezeRecord(e.room.tokens / 4) },
		(*Editor).shortenPassages,
		func(e *Editor) { e.shareAmongNewResults(max(e.leftForNewResults(), e.room.tokens/4)) },
		(*Editor).shortenCalls,
		(*Editor).squeezeRecordForWholeTurn,
		func(e *Editor) { e.cutTurn(e.room.tokens / 4) },
		func(e *Editor) { e.evict(0, max(e.lastIndex(User), 0)) },
		func(e *Editor) { e.squeezeRecord(0) },
		func(e *Editor) { e.shareAmongNewResults(e.leftForNewResults()) },
		func(e *Editor) { e.shareAmongNewResults(0) },
		(*Editor).dropCalls,
		func(e *Editor) { e.squeezeRecord(0) },
		func(e *Editor) { e.cutTurn(0) },
	}
)

// Trim keeps the history bounded while no window is due, as when an assistant speaks many times in a row.
func (e *Editor) Trim() {
	e.used = costOf(e.Messages)
	if !e.used.within(cost{2 * e.room.tokens, e.room.bytes}) {
		e.cut(pastCuts[:])
	}
}

// fit cuts the history until it is within budget.
func (e *Editor) fit() {
	e.suitProvider()
	e.used = costOf(e.Messages)
	if !e.fits() {
		e.cut(pastCuts[:])
		e.cut(presentCuts[:])
	}
}

func (e *Editor) cut(cuts []func(*Editor)) {
	for _, cut := range cuts {
		if e.fits() {
			return
		}
		cut(e)
	}
}

// available is the room for Messages, beside all that a window adds to them.
func (e *Editor) available() cost {
	room := e.room.minus(e.hintCost()).minus(e.bridgesCost())
	for _, m := range [...]*Message{e.recordMessage(), e.openingNote()} {
		if m != nil {
			room = room.minus(m.cost())
		}
	}
	if e.offersReader() {
		room.tokens -= e.preamble.frame.reading.tokens - e.preamble.frame.plain.tokens
	}
	return room
}

func (e *Editor) fits() bool { return e.used.within(e.available()) }

// lowWater is where cuts to the past stop. Going below the budget leaves room
// for the next few turns, whose windows then keep their prefix.
func (e *Editor) lowWater() cost {
	return e.available().minus(cost{e.room.tokens / 4, e.room.bytes / 16})
}

// rewrite changes a message and keeps count.
func (e *Editor) rewrite(m *Message, c chat) {
	e.used = e.used.minus(m.cost())
	m.encode(c, e.counter)
	m.Local = nil // it must be what the text would give after a restart
	e.used = e.used.plus(m.cost())
}

// condenseResults shortens the results before end, the oldest first.
func (e *Editor) condenseResults(end int, length summary.Length) {
	if e.used.tokens <= e.available().tokens && slices.ContainsFunc(e.Messages, func(m Message) bool { return m.Flags&hasMedia != 0 }) {
		// Only bytes are over, and media takes far more of them.
		e.dropOldMedia()
		if e.fits() {
			return
		}
	}
	goal := e.lowWater()
	for i := 0; i < end && !e.used.within(goal); i++ {
		if m := &e.Messages[i]; m.Kind == Result && m.Tokens > cutNoteTokens {
			e.condense(m, length)
		}
	}
}

func (e *Editor) dropOldMedia() {
	goal := e.available()
	for i := range e.Messages[:max(e.lastIndex(User), 0)] {
		if m := &e.Messages[i]; m.Flags&hasMedia != 0 && !e.used.within(goal) {
			e.dropMedia(m)
		}
	}
}

func (e *Editor) dropMedia(m *Message) {
	c := m.decode()
	c.Content = withoutMedia(c.Content)
	e.rewrite(m, c)
}

// dropMemories removes the quoted memories, the oldest first and the newest only if need be.
func (e *Editor) dropMemories() {
	newest := e.lastIndex(Memories)
	if newest >= e.currentStart() || e.layout.MemoriesFirst {
		kept := e.Messages[max(newest, 0):]
		e.Messages = append(slices.DeleteFunc(e.Messages[:max(newest, 0)], isKind(Memories)), kept...)
		e.used = costOf(e.Messages)
		if e.fits() {
			return
		}
	}
	e.DropQuotedMemories()
	e.used = costOf(e.Messages)
}

func isKind(kind Kind) func(Message) bool { return func(m Message) bool { return m.Kind == kind } }

// evictExchanges moves exchanges before the one at keep into the record, a step at a time.
func (e *Editor) evictExchanges(keep func() int) {
	for !e.fits() && keep() > 0 {
		end := 0
		for evicted := 0; end < keep() && evicted < max(e.layout.Step, 1); evicted++ {
			end = e.exchangeEnd(end)
		}
		e.evict(0, end)
		e.shedRecord()
	}
}

// evictStartOfBurst moves the first messages of a burst that alone exceeds the budget into the record.
func (e *Editor) evictStartOfBurst() {
	goal, end := e.lowWater(), 0
	for i, rest := 0, e.used; i < e.lastIndex(User) && !rest.within(goal); i++ {
		rest = rest.minus(e.Messages[i].cost())
		if e.Messages[i].Kind == User {
			end = i + 1
		}
	}
	e.evict(0, end)
}

// evictOldCalls moves the start of a tool loop that alone exceeds the budget into the record.
func (e *Editor) evictOldCalls() {
	for !e.fits() {
		first, newest := e.lastIndex(User)+1, e.lastIndex(Assistant)
		if first >= newest {
			return
		}
		goal := e.lowWater()
		end, rest := first, e.used
		for end < newest && (!rest.within(goal) || e.Messages[end].Kind == Result) {
			end, rest = end+1, rest.minus(e.Messages[end].cost())
		}
		e.evict(first, end)
		if first > 0 {
			e.Messages[first-1].Flags |= callsLeft
		}
		e.shedRecord()
	}
}
