package window

import (
	"slices"

	"github.com/turnfold/turnfold/events"
)

const (
	// Arguments longer than this are the first thing to go from a call that does not fit.
	maxKeptArgumentBytes = 64
	omittedArguments     = `{"omitted":"too long to repeat"}`
	callsDroppedNote     = "[Tools were called, but their results do not fit. Answer without them.]"
	fewestTurnTokens     = 8
)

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
	if s := e.Summary; s != nil && s.Message != nil && (s.Squeezed || int(s.Message.Tokens) > e.room.tokens/2) {
		s.Message = nil
	}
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

func (e *Editor) leftForNewResults() int {
	return e.available().tokens - e.used.tokens + costOf(e.Messages[e.newResultsStart():]).tokens
}

// shortenCalls cuts the newest assistant turn if it takes more than its share. Arguments stay valid JSON.
func (e *Editor) shortenCalls() {
	i := e.lastIndex(Assistant)
	if i < 0 || e.Messages[i].cost().within(cost{e.room.tokens / 4, e.room.bytes / 4}) {
		return
	}
	m := &e.Messages[i]
	e.summarize(m)
	c := m.decode()
	if text := e.counter.CutMiddle(c.Content.String(), e.room.tokens/8, cutMarker); len(text) > e.room.bytes/32 {
		c.Content = events.Content{}
	} else if c.Content = events.Text(text); c.Content.IsBlank() {
		c.Content = events.Content{}
	}
	if e.rewrite(m, c); e.fits() {
		return
	}
	for j := range c.ToolCalls {
		if function := &c.ToolCalls[j].Function; len(function.Arguments) > maxKeptArgumentBytes {
			function.Arguments = omittedArguments
		}
	}
	e.rewrite(m, c)
}

// summaryRoom is how many tokens the rest of the window leaves for the summary.
func (e *Editor) summaryRoom() int {
	room := e.available().tokens - e.used.tokens
	if lead := e.lead(); lead != nil {
		room += int(lead.Tokens)
	}
	return room
}

// squeezeSummaryTo makes the window fit by shortening the summary, if that leaves it at least floor tokens.
func (e *Editor) squeezeSummaryTo(floor int) bool {
	room := e.summaryRoom()
	if room < floor || e.used.bytes > e.available().bytes {
		return false
	}
	e.writeSummary(room)
	return e.fits()
}

func (e *Editor) squeezeSummaryForWholeTurn() {
	if i := e.lastIndex(User); i >= 0 && e.Messages[i].Flags&wasCut == 0 {
		e.squeezeSummaryTo(0)
	}
}

func (e *Editor) squeezeSummary() {
	if e.used.bytes > e.available().bytes {
		e.writeSummary(0)
	} else {
		e.writeSummary(e.summaryRoom())
	}
}

// cutTurn cuts the newest user turn in the middle, to no less than floor
// tokens. The whole of it goes to the summary and to memory first.
func (e *Editor) cutTurn(floor int) {
	i := e.lastIndex(User)
	if i < 0 || e.Messages[i].cost().within(cost{floor, e.room.bytes / 4}) {
		return
	}
	m := &e.Messages[i]
	if floor > 0 {
		e.summarize(m)
	}
	m.Flags |= wasCut
	c := m.decode()
	text := c.Content.String()
	media := m.Media()
	if floor == 0 {
		c.Name = ""
	}
	for n := e.room.tokens; !e.fits(); {
		allowed := e.available().minus(e.used).plus(m.cost())
		allowed.tokens = max(allowed.tokens, floor)
		if m.cost().within(allowed) || n <= 1 {
			return
		}
		// Media goes from the end while it takes more than three quarters of the turn's room.
		for len(media) > 0 && !e.mediaCost(media).within(cost{allowed.tokens * 3 / 4, allowed.bytes - 1<<10}) {
			last := len(media) - 1
			media, text = media[:last], text+"\n"+withoutMedia(events.Content{Parts: media[last:]}).String()
		}
		n = max(min(n*7/8, allowed.tokens-e.mediaCost(media).tokens-2*messageFraming), 1)
		c.Content = events.Text(e.counter.CutMiddle(text, n, cutMarker))
		if c.Content.IsBlank() {
			c.Content.Text = "…"
		}
		if len(media) > 0 {
			c.Content = events.Content{Parts: append([]events.Part{{Type: events.PartText, Text: c.Content.Text}}, media...)}
		}
		e.rewrite(m, c)
	}
}

func (e *Editor) mediaCost(media []events.Part) cost {
	var total cost
	for _, part := range media {
		total = total.plus(cost{partTokens(part, e.counter), part.Size() + 128})
	}
	return total
}

// dropCalls gives up on the newest calls, which go together with their results.
func (e *Editor) dropCalls() {
	first := e.lastIndex(User) + 1
	if first == len(e.Messages) {
		return
	}
	// They stay if cutting the user's turn to a few words is enough.
	if first > 0 && e.used.minus(e.Messages[first-1].cost()).plus(cost{2*messageFraming + fewestTurnTokens, 1 << 10}).within(e.available()) {
		return
	}
	topic := e.Messages[first].Topic
	e.evict(first, len(e.Messages))
	note := textMessage(Note, callsDroppedNote, e.counter)
	note.Topic = topic
	e.Messages = append(e.Messages, note)
	e.used = e.used.plus(note.cost())
}
