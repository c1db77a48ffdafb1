package window

import "github.com/turnfold/turnfold/events"

// The cuts in this file are the last resort: they touch the newest turn, the newest calls or the record.

const (
	// Arguments longer than this are the first thing to go from a call that does not fit.
	maxKeptArgumentBytes = 64
	omittedArguments     = `{"omitted":"too long to repeat"}`
	callsDroppedNote     = noteStart + "The last tool calls do not fit here. Do not repeat them.]"
	fewestTurnTokens     = 8
)

func (e *Editor) leftForNewResults() int {
	return e.available().tokens - e.used.tokens + costOf(e.newResults()).tokens
}

// shortenCalls cuts the newest assistant turn if it takes more than its share. Arguments stay valid JSON.
func (e *Editor) shortenCalls() {
	i := e.lastIndex(Assistant)
	if i < 0 || e.Messages[i].cost().within(cost{e.room.tokens / 4, e.room.bytes / 4}) {
		return
	}
	m := &e.Messages[i]
	e.record(i + 1)
	m.Flags |= wasCut
	c := m.decode()
	c.Content = events.Text(e.counter.CutMiddle(c.Content.String(), e.room.tokens/8, cutMarker))
	if len(c.Content.Text) > e.room.bytes/32 || c.Content.IsBlank() {
		c.Content = events.Content{}
		if len(c.ToolCalls) == 0 {
			c.Content.Text = "…"
		}
	}
	e.rewrite(m, c)
	if e.fits() {
		return
	}
	for j := range c.ToolCalls {
		if function := &c.ToolCalls[j].Function; len(function.Arguments) > maxKeptArgumentBytes {
			function.Arguments = omittedArguments
		}
	}
	e.rewrite(m, c)
}

// recordRoom is how many tokens the rest of the window leaves for the record's message.
func (e *Editor) recordRoom() int {
	room := e.available().tokens - e.used.tokens
	if record := e.recordMessage(); record != nil {
		room += int(record.Tokens)
	}
	return room
}

// squeezeRecord shows less of the record in this window, though no less than floor tokens. What is stored stays.
func (e *Editor) squeezeRecord(floor int) {
	if e.used.bytes > e.available().bytes && floor == 0 {
		e.recordLimit = 0
	}
	e.recordLimit = min(e.recordLimit, max(e.recordRoom(), floor))
}

func (e *Editor) squeezeRecordForWholeTurn() {
	if i := e.lastIndex(User); i >= 0 && e.Messages[i].Flags&wasCut == 0 && e.recordRoom() >= 0 {
		e.squeezeRecord(0)
	}
}

// cutTurn cuts the newest user turn in the middle, to no less than floor
// tokens. The whole of it goes to the record and to memory first.
func (e *Editor) cutTurn(floor int) {
	i := e.lastIndex(User)
	if i < 0 || e.Messages[i].cost().within(cost{floor, e.room.bytes / 4}) {
		return
	}
	m := &e.Messages[i]
	e.record(i + 1)
	if floor == 0 {
		e.recordLimit = 0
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
	e.replaceCalls()
}

// replaceCalls moves all that came after the newest user message to the record, and says so.
func (e *Editor) replaceCalls() {
	first := e.lastIndex(User) + 1
	note := e.annex(len(e.Messages)-1, Note, callsDroppedNote)
	e.evict(first, len(e.Messages))
	e.Messages = append(e.Messages, note)
	e.used = e.used.plus(note.cost())
}
