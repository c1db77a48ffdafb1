package httpapi

import (
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

// keepAliveEvery is well under the minute of silence after which proxies close a connection.
const keepAliveEvery = 15 * time.Second

// streamOwner is whose limit of open streams a request counts towards.
type streamOwner struct{ userID, subject string }

// holdOpen counts a request that waits, until release is called.
func (s *Server) holdOpen(r *request, userID string) (release func(), err error) {
	owner := streamOwner{userID: userID}
	if userID == "" {
		owner.subject = r.principal.Subject
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit := r.settings.API.StreamLimit(); s.streams[owner] >= limit {
		return nil, refuse(http.StatusTooManyRequests, "too-many-streams", "this user already has %d open streams; close one, or raise api.streamsPerUser", limit)
	}
	s.streams[owner]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.streams[owner]--
		if s.streams[owner] == 0 {
			delete(s.streams, owner)
		}
	}, nil
}

// eventStream writes server-sent events. They leave at the next flush.
type eventStream struct {
	w       http.ResponseWriter
	control *http.ResponseController
	buffer  []byte
	flushed time.Time
}

func (r *request) openStream() *eventStream {
	r.w.Header().Set("Content-Type", "text/event-stream")
	r.w.Header().Set("Cache-Control", "no-store, no-transform")
	r.w.Header().Set("X-Accel-Buffering", "no")
	return &eventStream{w: r.w, control: http.NewResponseController(r.w)}
}

// send adds an event, which has no name if that is "". Its data must be one line.
func (out *eventStream) send(name string, data []byte) {
	if name != "" {
		out.buffer = append(append(append(out.buffer, "event: "...), name...), '\n')
	}
	out.buffer = append(append(append(out.buffer, "data: "...), data...), "\n\n"...)
}

func (out *eventStream) sendJSON(name string, value any) {
	data, _ := json.Marshal(value, lenient) // the encoders' own types always encode
	out.send(name, data)
}

// sendDone ends a stream of Chat Completions or of the AI SDK.
func (out *eventStream) sendDone() { out.send("", []byte("[DONE]")) }

// setID gives the next event an id.
func (out *eventStream) setID(id uint64) {
	out.buffer = append(strconv.AppendUint(append(out.buffer, "id: "...), id, 10), '\n')
}

// flush writes what was added, or a comment after a long silence. An error means that the reader is gone or too slow.
func (out *eventStream) flush() error {
	if len(out.buffer) == 0 {
		if time.Since(out.flushed) < keepAliveEvery {
			return nil
		}
		out.buffer = append(out.buffer, ":\n\n"...)
	}
	out.flushed = time.Now()
	_ = out.control.SetWriteDeadline(out.flushed.Add(writeTimeout))
	_, err := out.w.Write(out.buffer)
	out.buffer = out.buffer[:0]
	if err != nil {
		return err
	}
	return out.control.Flush()
}
