package window

import "slices"

const (
	maxParkedTopics = 8
	maxParkedBytes  = 256 << 10
)

// Parked is a topic that was set aside. Its turns are also in the record.
type Parked struct {
	Topic    int32     `cbor:"1,keyasint,omitempty"`
	Messages []Message `cbor:"2,keyasint,omitempty"`
}

// Park sets aside everything but the newest exchange, which stays so that a
// wrong switch costs almost nothing. A burst also keeps the answer that it replies to.
func (e *Editor) Park() {
	end := e.currentStart()
	if e.InBurst() {
		end = e.previousStart()
	}
	e.record(end)
	for i := range e.Messages[:end] {
		m := &e.Messages[i]
		if m.Kind > Result {
			continue
		}
		m.retireProviderData()
		m.Flags |= resumed
		if m.Flags&hasMedia != 0 {
			e.dropMedia(m)
		}
		if n := len(e.Parked); n == 0 || e.Parked[n-1].Topic != m.Topic {
			e.Parked = append(e.Parked, Parked{Topic: m.Topic, Messages: e.unpark(m.Topic)})
		}
		newest := &e.Parked[len(e.Parked)-1]
		newest.Messages = append(newest.Messages, *m)
	}
	e.Messages = slices.Delete(e.Messages, 0, end)

	size := 0
	for i := len(e.Parked) - 1; i >= 0; i-- {
		size += sizeOf(e.Parked[i].Messages)
		if size > maxParkedBytes && i < len(e.Parked)-1 || len(e.Parked)-i > maxParkedTopics {
			e.Parked = slices.Delete(e.Parked, 0, i+1)
			break
		}
	}
}

// Resume brings the turns of a parked topic back, before those in the window.
func (e *Editor) Resume(topic int) {
	e.Messages = slices.Insert(e.Messages, 0, e.unpark(int32(topic))...)
}

func (e *Editor) unpark(topic int32) []Message {
	i := slices.IndexFunc(e.Parked, func(p Parked) bool { return p.Topic == topic })
	if i < 0 {
		return nil
	}
	messages := e.Parked[i].Messages
	e.Parked = slices.Delete(e.Parked, i, i+1)
	return messages
}
