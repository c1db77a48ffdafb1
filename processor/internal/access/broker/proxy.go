package broker

import (
	"encoding/json" // the server's own decoder, so that both read a request alike
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// proxyPrefix takes the place of $JS.API. for requests whose body must be checked.
const proxyPrefix = "_TURNFOLD_PROXY."

// target is a request's subject in the processor's account.
func (q request) target() string {
	if q.proxied {
		return proxyPrefix + strings.TrimPrefix(q.subject, api)
	}
	return q.subject
}

// forwardConsumerRequest lets an operator create a consumer, unless it would
// push to anything but an inbox. A push consumer delivers inside the processor's
// account, where another subject could be the journal's or a KV key's.
func forwardConsumerRequest(conn *nats.Conn, m *nats.Msg, admit func(name string) error) {
	var create server.CreateConsumerRequest
	if err := json.Unmarshal(m.Data, &create); err != nil {
		refuse(m, "the request is not a consumer's configuration in JSON")
		return
	}
	if to := create.Config.DeliverSubject; to != "" && !strings.HasPrefix(to, nats.InboxPrefix) {
		refuse(m, "a push consumer must deliver to a subject under "+nats.InboxPrefix)
		return
	}
	answer, err := conn.Request(api+strings.TrimPrefix(m.Subject, proxyPrefix), m.Data, authTimeout)
	var created server.JSApiConsumerCreateResponse
	if err == nil && json.Unmarshal(answer.Data, &created) == nil && created.ConsumerInfo != nil {
		err = admit(created.Name) // before the operator can tell anyone to use it
	}
	if err != nil {
		refuse(m, err.Error())
		return
	}
	_ = m.Respond(answer.Data) // a caller that has left needs no answer
}

func refuse(m *nats.Msg, cause string) {
	answer, _ := json.Marshal(server.ApiResponse{
		Type:  server.JSApiConsumerCreateResponseType,
		Error: &server.ApiError{Code: 403, ErrCode: uint16(server.JSBadRequestErr), Description: cause},
	})
	_ = m.Respond(answer)
}
