package importer

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/events"
)

// message is one to import, with what its id is made from.
type message struct {
	events.PastMessage
	index, part int
	// ownTime is the time that the file gives the message itself, if any.
	ownTime time.Time
	// derivedID is a hash of the conversation up to and including the message.
	derivedID string
}

// namer gives each message an id that is the same whenever the file is imported, also after its
// lines were reordered or its conversations grew. The processor stores each id of a session once.
type namer struct {
	// openings counts the conversations without an id by their first message, so that two that begin alike stay apart.
	openings map[uint64]uint32
}

// name keeps the file's own ids where they are sure to be distinct within the session.
func (n *namer) name(to address, conversationID string, messages []message) {
	sum := xxhash.New()
	write := func(texts ...string) {
		for _, text := range texts {
			_, _ = sum.Write(binary.AppendUvarint(nil, uint64(len(text)))) // a hash's writes never fail
			_, _ = sum.WriteString(text)
		}
	}
	write(to.user, to.session, conversationID)
	// Several conversations may go to one session, each with its messages numbered from 0.
	sharesSession := conversationID != "" && conversationID != to.session || to.session == "" && len(messages) > 1
	used := map[string]bool{}
	for i := range messages {
		m := &messages[i]
		write(m.ID, string(m.Role), string(m.Content.AppendJSON(nil)), strconv.FormatInt(m.ownTime.Unix(), 10))
		for _, call := range m.ToolCalls {
			write(call.Function.Name, call.Function.Arguments)
		}
		if opening := sum.Sum64(); i == 0 && conversationID == "" && m.ID == "" {
			n.openings[opening]++
			write(strconv.Itoa(int(n.openings[opening])))
		}
		m.derivedID = fmt.Sprintf("import-%016x", sum.Sum64())
		if m.ID != "" && m.part > 0 {
			m.ID += "." + strconv.Itoa(m.part)
		}
		if sharesSession || used[m.ID] || len(m.ID) > events.MaxIDBytes {
			m.ID = ""
		}
		m.ID = cmp.Or(m.ID, m.derivedID)
		used[m.ID] = true
	}
}
