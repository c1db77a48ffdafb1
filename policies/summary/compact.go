package summary

import (
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/tokens"
)

// A user's line of up to replyBytes probably needs the line before it to make sense.
const replyBytes = 40

// pasted is what stays of a very long message of a user's.
var pasted = Length{Text: 1200, Identifiers: 400}

// Compactor makes room in a record. Each step goes from the oldest line to the
// newest, and stops as soon as the record is within its goal.
type Compactor struct {
	Counter *tokens.Counter
	// Store, if set, takes the outcome of a call before it is first shortened.
	Store func(callID, outcome string)
}

// Shed removes what matters least: small talk, the assistant's prose and the
// bulk of results. It keeps all else that users said and the outcome of every call.
func (c Compactor) Shed(r *Record, goal Room) {
	recent := lastExchange(r.Lines)
	c.each(r, goal, recent, dropSmallTalk)
	recent = lastExchange(r.Lines)
	c.each(r, goal, recent, func(lines []Line, i int) {
		if l := &lines[i]; l.Kind == Assistant && !l.Cut && !isAnsweredBriefly(lines, i) {
			l.setText(withoutProse(l.Text))
		}
	})
	c.each(r, goal, len(r.Lines), c.shortenCall(Brief))
	c.each(r, goal, recent, shortenAnswer)
}

// Strip goes further than Shed, so that users' own words last longest. It cuts
// pasted texts, and in the older lines leaves of an answer only the question
// that a short reply needs, and of a result only its start.
func (c Compactor) Strip(r *Record, goal Room) {
	for _, kind := range [...]Kind{User, Human, Note, Assistant} {
		c.each(r, goal, len(r.Lines), shortenText(kind, pasted))
	}
	older := len(r.Lines) * 3 / 4
	c.each(r, goal, min(older, lastExchange(r.Lines)), stripAnswer)
	c.each(r, goal, older, stripCall)
}

// Fit brings a record within goal, whatever that takes.
func (c Compactor) Fit(r *Record, goal Room) {
	c.Shed(r, goal)
	c.Strip(r, goal)
	// The last exchange is shortened in preference to being dropped.
	last := lastExchange(r.Lines)
	if tail := (Record{Lines: r.Lines[last:]}); !tail.Within(goal.Part(6)) {
		c.each(&tail, goal.Part(6), len(tail.Lines), stripCall)
		for _, kind := range [...]Kind{Assistant, Human, Note, User} {
			c.each(&tail, goal.Part(6), len(tail.Lines), shortenText(kind, Length{Text: max(goal.Tokens, least.Text), Identifiers: least.Text}))
		}
	}
	if !r.Within(goal) {
		c.dropOldest(r, goal)
	}
}

// each applies a step to the lines before end. The step drops a spoken line by emptying its text.
func (c Compactor) each(r *Record, goal Room, end int, step func(lines []Line, i int)) {
	size, emptied := sizeOf(r.Lines), false
	for i := 0; i < end && !size.within(goal); i++ {
		l := &r.Lines[i]
		before := l.size()
		step(r.Lines, i)
		if l.size() == before {
			continue
		}
		l.Count(c.Counter)
		size = size.minus(before)
		if l.emptied() {
			emptied = true
		} else {
			size = size.plus(l.size())
		}
	}
	if emptied {
		r.Lines = slices.DeleteFunc(r.Lines, func(l Line) bool { return l.emptied() })
	}
}

func (l *Line) emptied() bool { return l.Text == "" && !l.isCall() }

func (l *Line) setText(text string) {
	if len(text) < len(l.Text) {
		l.Text, l.Cut = text, true
	}
}

// lastExchange returns where the newest run of a user's lines starts.
func lastExchange(lines []Line) int {
	i := len(lines) - 1
	for i > 0 && !startsExchange(lines, i) {
		i--
	}
	return max(i, 0)
}

func startsExchange(lines []Line, i int) bool {
	return lines[i].Kind == User && (i == 0 || lines[i-1].Kind != User)
}

func isReply(lines []Line, i int) bool {
	return i < len(lines) && lines[i].Kind == User && len(lines[i].Text) <= replyBytes
}

// dropSmallTalk drops a greeting or thanks, and an answer to it that says nothing more.
func dropSmallTalk(lines []Line, i int) {
	switch l := &lines[i]; {
	case l.Kind == User && isSmallTalk(l.Text):
		// After a question, even thanks may be the answer.
		if i == 0 || !strings.Contains(lines[i-1].Text, "?") {
			l.Text = ""
		}
	case l.Kind == Assistant && i > 0 && lines[i-1].emptied() && startsExchange(lines, i-1) && len(l.Text) <= 2*replyBytes && !binds(l.Text):
		l.Text = ""
	}
}

func shortenText(kind Kind, length Length) func([]Line, int) {
	return func(lines []Line, i int) {
		if l := &lines[i]; l.Kind == kind {
			l.setText(Shorten(l.Text, length))
		}
	}
}

// isAnsweredBriefly reports whether a short reply such as "the second" follows
// a question, and so may point at any part of it.
func isAnsweredBriefly(lines []Line, i int) bool {
	return isReply(lines, i+1) && strings.Contains(lines[i].Text, "?")
}

func shortenAnswer(lines []Line, i int) {
	length := Length{Text: Brief.Text, Identifiers: least.Text}
	if isAnsweredBriefly(lines, i) {
		length.Text *= 3
	}
	shortenText(Assistant, length)(lines, i)
}

func stripAnswer(lines []Line, i int) {
	if l := &lines[i]; l.Kind == Assistant && !isAnsweredBriefly(lines, i) {
		l.setText(strings.TrimSpace(gap))
	}
}

// stripCall leaves a call's outcome, and no way to read the rest of its result.
func stripCall(lines []Line, i int) {
	if l := &lines[i]; l.Kind == Call {
		l.setText(Shorten(l.Text, least))
		l.Outcome, l.Stored = Shorten(l.Outcome, least), false
	}
}

func (c Compactor) shortenCall(length Length) func([]Line, int) {
	// pointerBytes is about what it takes to say where the whole outcome is.
	const pointerBytes = 64
	arguments := Length{Text: 2 * length.Text, Identifiers: length.Identifiers}
	return func(lines []Line, i int) {
		l := &lines[i]
		if l.Kind != Call {
			return
		}
		l.setText(Shorten(l.Text, arguments))
		short := Shorten(l.Outcome, length)
		if !l.Stored && c.Store != nil && l.CallID != "" {
			if len(short)+pointerBytes >= len(l.Outcome) {
				return
			}
			c.Store(l.CallID, l.Outcome)
			l.Stored = true
		}
		l.Outcome = short
	}
}

// dropOldest drops lines from the start, so that a correction never goes
// before what it corrects. Their identifiers stay for as long as they fit.
func (c Compactor) dropOldest(r *Record, goal Room) {
	cut := cutFor(r.Lines, goal)
	mentioned := c.mentionsOf(r.Lines[:cut], goal.Part(3))
	if len(mentioned) > 0 {
		cut = cutFor(r.Lines, goal.minus(sizeOf(mentioned)))
		mentioned = c.mentionsOf(r.Lines[:cut], Room{min(goal.Tokens-sizeOf(r.Lines[cut:]).Tokens, max(goal.Tokens*3/8, 64)), goal.Bytes * 3 / 8})
	}
	r.Lines, r.Dropped = slices.Concat(mentioned, r.Lines[cut:]), true
}

// cutFor returns how many lines must go for the rest to be within goal. It
// gives up to a quarter more to end where a new matter starts, and half to end
// with an exchange.
func cutFor(lines []Line, goal Room) int {
	goal.Tokens -= dateTokens
	rest, cut := sizeOf(lines), 0
	for cut < len(lines) && (!rest.within(goal) || lines[cut].Kind == Mention) {
		rest = rest.minus(sizeAt(lines, cut))
		cut++
	}
	most, exchange := rest.Tokens, -1
	for i := cut; i < len(lines) && 2*rest.Tokens >= most; i++ {
		if startsExchange(lines, i) {
			fresh := afterPause(lines, i) || !isReply(lines, i) && !strings.HasSuffix(lines[i-1].Text, "?")
			if fresh && 4*rest.Tokens >= 3*most {
				return i
			}
			if exchange < 0 {
				exchange = i
			}
		}
		rest = rest.minus(sizeAt(lines, i))
	}
	return max(exchange, cut)
}

// mentionsOf turns lines into mentions that fit the room: first what users
// typed and then what calls held, the newest first.
func (c Compactor) mentionsOf(lines []Line, room Room) []Line {
	const typedBytes, calledBytes = 240, 64
	var kept []Line
	var shown strings.Builder
	for _, typed := range [...]bool{true, false} {
		for _, l := range slices.Backward(lines) {
			m := Line{Kind: Mention, Time: l.Time, ID: l.ID, TurnID: l.TurnID, Number: l.Number, Untraced: l.Untraced}
			switch fromCall := l.Kind == Call || l.Kind == Mention && l.Name != ""; {
			case typed && !fromCall && (l.Kind == User || l.Kind == Mention):
				m.Text = mentions(l.Text, typedBytes, shown.String())
			case !typed && fromCall && l.Name != Reader: // whose only identifiers of its own are call ids
				m.Name, m.Text = l.Name, mentions(codesOf(l.Text+" "+l.Outcome), calledBytes, shown.String())
			}
			if m.Text == "" {
				continue
			}
			m.Count(c.Counter)
			if m.size().within(room) {
				kept, room = append(kept, m), room.minus(m.size())
				shown.WriteString(m.Text + " ")
			}
		}
	}
	slices.SortFunc(kept, func(a, b Line) int { return a.Number - b.Number })
	return kept
}
