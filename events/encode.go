package events

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// AppendString appends s as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // the error only reports that replacement
	return dst
}

// AppendJSON appends the event as one line of JSON, with every field of its
// type, empty or not. Request, Arguments and Metadata are copied unchecked and
// must be valid, compact JSON; scores must be finite.
func (e *Event) AppendJSON(dst []byte) []byte {
	b := buffer(dst).text(`{"type":`, string(e.Type)).text(`,"id":`, e.ID).text(`,"userId":`, e.UserID).
		time(`,"time":`, e.Time).text(`,"causeId":`, e.CauseID)
	if e.Type != Rejected && e.Type != Delta {
		b = strconv.AppendUint(append(b, `,"seq":`...), e.Seq, 10)
	}
	b = b.optional(`,"sessionId":`, e.SessionID).optional(`,"turnId":`, e.TurnID).
		optional(`,"channel":`, e.Channel).raw(`,"metadata":`, e.Metadata)
	if len(e.EarlierTurnIDs) > 0 {
		b = b.texts(`,"earlierTurnIds":`, e.EarlierTurnIDs)
	}

	if spec := e.Type.Spec(); spec != nil && spec.fields != nil {
		b = spec.fields(b, e)
	}
	return append(b, '}')
}

func (b buffer) window(e *Event) buffer {
	return b.text(`,"persona":`, e.Persona).tokens(&e.Tokens).topic(&e.Topic).
		integer(`,"stablePrefix":`, e.StablePrefix).memories(e.Memories).raw(`,"request":`, e.Request)
}

func (b buffer) summaryRequested(e *Event) buffer {
	return b.optional(`,"persona":`, e.Persona).raw(`,"request":`, e.Request)
}

func (b buffer) reason(e *Event) buffer { return b.text(`,"reason":`, e.Reason) }

func (b buffer) reset(e *Event) buffer { return b.text(`,"mode":`, string(e.Mode)).reason(e) }

func (b buffer) reply(e *Event) buffer {
	b = b.text(`,"content":`, e.Content).flag(`,"interim":`, e.Interim).optional(`,"name":`, e.Name).flag(`,"human":`, e.Human).
		optional(`,"model":`, e.Model).optional(`,"finishReason":`, e.FinishReason)
	if e.Usage != (Usage{}) {
		b = b.object(`,"usage":`, &e.Usage)
	}
	return b
}

func (b buffer) call(e *Event) buffer { return b.text(`,"callId":`, e.CallID).text(`,"name":`, e.Name) }

func (b buffer) toolAuthorized(e *Event) buffer {
	return b.call(e).raw(`,"arguments":`, e.Arguments).text(`,"role":`, e.Role).text(`,"dataScope":`, e.DataScope).optional(`,"approver":`, e.Approver)
}

func (b buffer) toolDenied(e *Event) buffer { return b.call(e).reason(e) }

func (b buffer) approvalRequested(e *Event) buffer {
	return b.call(e).raw(`,"arguments":`, e.Arguments).text(`,"approver":`, e.Approver)
}

func (b buffer) closed(e *Event) buffer { return b.reason(e).text(`,"summary":`, e.Summary) }

func (b buffer) recalled(e *Event) buffer { return b.memories(e.Memories) }

func (b buffer) rejected(e *Event) buffer {
	b = b.text(`,"code":`, string(e.Code)).text(`,"message":`, e.Message)
	if e.Line > 0 {
		b = b.integer(`,"line":`, e.Line)
	}
	return b
}

func (b buffer) handoff(e *Event) buffer {
	return b.text(`,"state":`, string(e.State)).optional(`,"reason":`, e.Reason).optional(`,"summary":`, e.Summary)
}

func (b buffer) message(e *Event) buffer {
	return b.text(`,"content":`, e.Content).optional(`,"name":`, e.Name)
}

func (b buffer) imported(e *Event) buffer { return b.object(`,"counts":`, &e.Counts) }

func (b buffer) delta(e *Event) buffer {
	return b.integer(`,"attempt":`, e.Attempt).integer(`,"index":`, e.Index).text(`,"text":`, e.Text)
}

// buffer is JSON being written. Each key comes with its punctuation.
type buffer []byte

func (b buffer) text(key, s string) buffer { return AppendString(append(b, key...), s) }

func (b buffer) texts(key string, list []string) buffer {
	b = append(append(b, key...), '[')
	for i, s := range list {
		b = AppendString(b.comma(i), s)
	}
	return append(b, ']')
}

func (b buffer) optional(key, s string) buffer {
	if s == "" {
		return b
	}
	return b.text(key, s)
}

func (b buffer) raw(key string, value jsontext.Value) buffer {
	if len(value) == 0 {
		return b
	}
	return append(append(b, key...), value...)
}

func (b buffer) flag(key string, set bool) buffer {
	if !set {
		return b
	}
	return append(append(b, key...), "true"...)
}

// object writes a struct of numbers, which cannot fail.
func (b buffer) object(key string, value any) buffer {
	encoded, _ := json.Marshal(value)
	return b.raw(key, encoded)
}

func (b buffer) integer(key string, n int) buffer {
	return strconv.AppendInt(append(b, key...), int64(n), 10)
}

func (b buffer) score(f float64) buffer {
	return strconv.AppendFloat(append(b, `,"score":`...), f, 'f', -1, 64)
}

func (b buffer) time(key string, t time.Time) buffer {
	b = append(append(b, key...), '"')
	return append(t.UTC().AppendFormat(b, time.RFC3339Nano), '"')
}

func (b buffer) tokens(t *Tokens) buffer {
	b = b.integer(`,"tokens":{"total":`, t.Total).integer(`,"budget":`, t.Budget).
		integer(`,"system":`, t.System).integer(`,"tools":`, t.Tools).integer(`,"task":`, t.Task).
		integer(`,"summary":`, t.Summary).integer(`,"memories":`, t.Memories).
		integer(`,"history":`, t.History).integer(`,"toolResults":`, t.ToolResults)
	return append(b, '}')
}

func (b buffer) topic(t *Topic) buffer {
	return append(b.integer(`,"topic":{"id":`, t.ID).text(`,"change":`, t.Change).score(t.Score), '}')
}

func (b buffer) memories(memories []Memory) buffer {
	b = append(b, `,"memories":[`...)
	for i := range memories {
		m := &memories[i]
		b = b.comma(i).text(`{"id":`, m.ID).text(`,"text":`, m.Text).score(m.Score).time(`,"time":`, m.Time)
		b = append(b.texts(`,"sourceIds":`, m.SourceIDs), '}')
	}
	return append(b, ']')
}

func (b buffer) comma(index int) buffer {
	if index > 0 {
		return append(b, ',')
	}
	return b
}
