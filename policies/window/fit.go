package window

import "slices"

// The cuts, in order of priority. Each runs only if the window is still over budget.
var (
	// Cuts that spare the newest user turn and the newest calls.
	pastCuts = [...]func(*Editor){
		(*Editor).shrinkOldResults,
		(*Editor).dropOldMedia,
		(*Editor).dropMemories,
		func(e *Editor) { e.shareAmongNewResults(e.room.tokens / 2) },
		(*Editor).evictExchanges,
		(*Editor).evictOldCalls,
	}
	presentCuts = [...]func(*Editor){
		func(e *Editor) { e.shareAmongNewResults(max(e.leftForNewResults(), e.room.tokens/4)) },
		(*Editor).shortenCalls,
		(*Editor).squeezeSummaryForWholeTurn,
		func(e *Editor) { e.cutTurn(e.room.tokens / 4) },
		func(e *Editor) { e.evict(0, max(e.lastIndex(User), 0)) },
		(*Editor).squeezeSummary,
		func(e *Editor) { e.shareAmongNewResults(e.leftForNewResults()) },
		func(e *Editor) { e.shareAmongNewResults(0) },
		(*Editor).dropCalls,
		(*Editor).squeezeSummary,
		func(e *Editor) { e.cutTurn(0) },
	}
)

// Trim keeps the history bounded while no window is due, as when an assistant speaks many times in a row.
func (e *Editor) Trim() {
	if e.used = costOf(e.Messages); !e.used.within(cost{2 * e.room.tokens, e.room.bytes}) {
		e.cut(pastCuts[:])
	}
}

// fit cuts the history until it is within budget.
func (e *Editor) fit() {
	if e.used = costOf(e.Messages); !e.fits() {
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

// available is the room for Messages, beside the summary and the reader's definition.
func (e *Editor) available() cost {
	room := e.room
	if lead := e.lead(); lead != nil {
		room = room.minus(lead.cost())
	}
	if e.offersReader() {
		room.tokens -= e.head.frame.reading.tokens - e.head.frame.plain.tokens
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

func (e *Editor) shrinkOldResults() {
	if e.used.tokens <= e.available().tokens && slices.ContainsFunc(e.Messages, func(m Message) bool { return m.Flags&hasMedia != 0 }) {
		// Only bytes are over, and media takes far more of them.
		if e.dropOldMedia(); e.fits() {
			return
		}
	}
	goal := e.lowWater()
	for i := 0; i < e.newResultsStart() && !e.used.within(goal); i++ {
		if m := &e.Messages[i]; (m.Kind == Result || m.Kind == LateResult) && m.Tokens > 2*oldPreviewTokens+cutNoteTokens {
			e.shrink(m, oldPreviewTokens+cutNoteTokens)
		}
	}
}

func (e *Editor) dropOldMedia() {
	goal := e.available()
	for i := range e.Messages[:e.currentStart()] {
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

func (e *Editor) dropMemories() {
	current := e.currentStart()
	for i := current - 1; i >= 0; i-- {
		if e.Messages[i].Kind == Memories {
			e.evict(i, i+1)
		}
	}
	if i := e.lastIndex(Memories); i >= 0 && !e.fits() {
		e.evict(i, i+1)
	}
}

func (e *Editor) evictExchanges() {
	for evicted := 0; !e.fits(); {
		current := e.currentStart()
		if current == 0 {
			return
		}
		// The exchange just before is worth more than the better half of the summary.
		if e.exchangeEnd(0) >= current && e.squeezeSummaryTo(e.summaryLimit()/2) {
			return
		}
		need, wish := e.available(), e.lowWater()
		end, rest := 0, e.used
		for ; end < current; evicted++ {
			next := min(e.exchangeEnd(end), current)
			if next == current && end > 0 || rest.within(need) && (evicted >= e.layout.Step || rest.within(wish)) {
				break
			}
			end, rest = next, rest.minus(costOf(e.Messages[end:next]))
		}
		e.evict(0, end)
	}
}

// evictOldCalls summarizes the start of a tool loop that alone exceeds the budget.
func (e *Editor) evictOldCalls() {
	for !e.fits() {
		first, newest := max(e.lastIndex(User)+1, 0), e.lastIndex(Assistant)
		if first >= newest {
			return
		}
		goal := e.lowWater()
		end, rest := first, e.used
		for end < newest && (!rest.within(goal) || e.Messages[end].Kind == Result) {
			end, rest = end+1, rest.minus(e.Messages[end].cost())
		}
		e.evict(first, end)
	}
}
