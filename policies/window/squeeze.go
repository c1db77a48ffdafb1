package window

import "github.com/turnfold/turnfold/events"

// The cuts in this file are the last resort: they touch the newest turn, the newest calls or the summary.

const (
	// Arguments longer than this are the first thing to go from a call that does not fit.
	maxKeptArgumentBytes = 64
	omittedArguments     = `{"omitted":"too long to repeat"}`
	callsDroppedNote     = "[Tools were called, but their results do not fit. Answer without them.]"
	fewestTurnTokens     = 8
)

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
	if e.summarize(m); floor == 0 {
		e.writeSummary(0)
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
