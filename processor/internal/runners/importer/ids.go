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
}

// namer gives each message an id that is the same whenever the file is imported, also after its
// lines were reordered, its conversations grew or a bad message was mended.
// The processor stores each id of a session once.
type namer struct {
	// openings counts the conversations without an id by their first message, so that two that begin alike stay apart.
	openings map[uint64]uint32
}

// name keeps the file's own ids where they are sure to be distinct within the session.
func (n *namer) name(to address, conversationID string, messages []message) {
	conversation := hashOf(to.user, to.session, conversationID)
	if first := &messages[0]; conversationID == "" && first.ID == "" {
		opening := first.hash(conversation)
		n.openings[opening]++
		conversation = opening + uint64(n.openings[opening])
	}
	// Several conversations may go to one session, each with its messages numbered from 0.
	sharesSession := conversationID != "" && conversationID != to.session || to.session == "" && len(messages) > 1
	used := map[string]bool{}
	for i := range messages {
		m := &messages[i]
		derived := fmt.Sprintf("import-%016x", m.hash(conversation))
		if m.ID != "" && m.part > 0 {
			m.ID += "." + strconv.Itoa(m.part)
		}
		if sharesSession || used[m.ID] || len(m.ID) > events.MaxIDBytes {
			m.ID = ""
		}
		m.ID = cmp.Or(m.ID, derived)
		used[m.ID] = true
	}
}

func (m *message) hash(conversation uint64) uint64 {
	texts := []string{fmt.Sprint(conversation, m.index, m.part, m.ownTime.Unix()), m.ID, string(m.Role), string(m.Content.AppendJSON(nil))}
	for _, call := range m.ToolCalls {
		texts = append(texts, call.Function.Name, call.Function.Arguments)
	}
	return hashOf(texts...)
}

func hashOf(texts ...string) uint64 {
	var all []byte
	for _, text := range texts {
		all = append(binary.AppendUvarint(all, uint64(len(text))), text...)
	}
	return xxhash.Sum64(all)
}

// whole names a conversation that has no id. All of it counts, since strangers' conversations often begin alike.
func whole(messages []message) string {
	var sum uint64
	for i := range messages {
		sum = messages[i].hash(sum)
	}
	return fmt.Sprintf("%016x", sum)
}
