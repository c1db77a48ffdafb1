package live

import (
	"container/list"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/turnfold/turnfold/events"
)

// Estimates of the memory that a log and an update take beside their text.
const logOverhead, updateOverhead = 640, 80

// turnLog is the numbered progress of one turn. Its shard's lock guards it.
type turnLog struct {
	Header
	session *session
	// updates only grows within one version, so readers may keep slices of it.
	updates []Update
	// messageStart is where the unfinished message begins in updates, or -1.
	messageStart int
	usage        events.Usage
	// changed is made by the first reader who waits, and closed at the next change.
	changed chan struct{}
	// active is when it last changed or was checked against the session's state.
	active time.Time
	// kept is its place among the shard's ended logs, and bytes what it counts for there.
	kept  *list.Element
	bytes int
}

func newLog(header Header) *turnLog {
	header.Version = rand.Uint64()
	return &turnLog{Header: header, messageStart: -1, active: time.Now()}
}

func (l *turnLog) ended() bool { return len(l.updates) > 0 && l.updates[len(l.updates)-1].Kind == End }

func (l *turnLog) add(u Update) {
	l.updates = append(l.updates, u)
	l.wake()
}

func (l *turnLog) wake() {
	l.active = time.Now()
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// write adds text to a message, in place of any other that was left unfinished.
func (l *turnLog) write(messageID, text string) {
	if l.messageStart >= 0 && l.updates[l.messageStart].MessageID != messageID {
		l.retract()
	}
	if l.messageStart < 0 {
		l.messageStart = len(l.updates)
	}
	l.add(Update{Kind: Text, MessageID: messageID, Text: text})
}

// retract takes the unfinished message back.
func (l *turnLog) retract() {
	if l.messageStart < 0 {
		return
	}
	l.updates, l.messageStart = slices.Clone(l.updates[:l.messageStart]), -1
	l.Version, l.Original = rand.Uint64(), false
	l.wake()
}

// complete makes a message equal to its reply, whatever was streamed of it.
func (l *turnLog) complete(messageID, content string, interim bool) {
	rest, continues := l.remainder(messageID, content)
	if !continues {
		l.retract()
		rest = content
	}
	if rest != "" {
		l.write(messageID, rest)
	}
	if l.messageStart >= 0 {
		l.messageStart = -1
		l.add(Update{Kind: MessageEnd, MessageID: messageID, Interim: interim})
	}
}

// remainder returns what content adds to the unfinished message, if it continues that.
func (l *turnLog) remainder(messageID, content string) (rest string, continues bool) {
	if l.messageStart < 0 {
		return content, true
	}
	for _, u := range l.updates[l.messageStart:] {
		content, continues = strings.CutPrefix(content, u.Text)
		if !continues || u.MessageID != messageID {
			return "", false
		}
	}
	return content, true
}

// ask adds a call that waits for the user.
func (l *turnLog) ask(call *Call) {
	l.retract()
	l.add(Update{Kind: Approval, Call: call})
}

func (l *turnLog) end(result Result) {
	result.Usage = l.usage
	l.add(Update{Kind: End, Result: &result})
}

func (l *turnLog) size() int {
	size := logOverhead + len(l.Metadata) + updateOverhead*cap(l.updates)
	for _, u := range l.updates {
		size += len(u.Text)
		if u.Call != nil {
			size += len(u.Call.Arguments)
		}
	}
	return size
}
