package e2e

import (
	"crypto/ed25519"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/logtest"
)

func TestAFloodOfRefusedCommandsGetsFewRejections(t *testing.T) {
	s := open(t, onePartition)
	s.stop()
	began := time.Now()
	for i := range 1000 {
		s.publish(command("ayu", "forged", turn(fmt.Sprint(i), "flood")))
	}
	allowed := 101 + int(time.Since(began).Seconds())
	s.send("ayu", `{"type":"dance","id":"own"}`)
	s.say("ayu", "m1", "hello")
	s.start()
	s.await("the window", func() bool { return len(s.stored("TURNFOLD_OUT", "turnfold.out.window.>")) == 1 })

	rejections := s.stored("TURNFOLD_OUT", "turnfold.out.rejected.>")
	if len(rejections) < 100 || len(rejections) > allowed+1 || len(s.records()) != len(rejections)+1 {
		t.Fatalf("%d rejections and %d entries", len(rejections), len(s.records()))
	}
	wantText(t, string(rejections[len(rejections)-2].Data), "only one a second is answered")
	wantText(t, string(rejections[len(rejections)-1].Data), `"causeId":"own"`)
	_, metrics := s.get("/metrics")
	wantText(t, metrics, `turnfold_rejections_dropped_total{code="unauthenticated"}`)
}

func TestTheRateLimitComesBeforeEmbeddingWhateverTheCacheHolds(t *testing.T) {
	var embedded logtest.Buffer
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		must(io.Copy(&embedded, r.Body))
		must(io.WriteString(w, `{"data":[{"embedding":[1,2,3]}]}`))
	}))
	t.Cleanup(endpoint.Close)
	// A partition's share of this cache is smaller than the user.
	s := open(t, fmt.Sprintf(`{limits: {burst: 2, turnsPerMinute: 0.001}, processor: {cacheMegabytes: 1, partitions: 16}, %s,
  embedding: {provider: openai, model: small, url: %q, timeoutSeconds: 60}}`, oneTopic, endpoint.URL))
	for _, id := range []string{"m1", "m2"} {
		s.say("ayu", id, "accepted "+strings.Repeat("parcel ", 4000))
		s.expect("window " + id)
		s.publish(command("ayu", s.serviceToken(identity.Worker), fmt.Sprintf(`{"type":"task","id":"t%s","sessionId":%q,"plan":%q}`, id, id, strings.Repeat("step ", 5000))))
	}
	for _, id := range []string{"m3", "m4"} {
		s.say("ayu", id, "refused")
		s.expect("rejected rate-limited")
	}
	wantText(t, embedded.String(), "accepted")
	wantNoText(t, "what was embedded", embedded.String(), "refused")
}

func TestAHoldKeepsOnlyItsUsersCommandsAndAnErasureEndsIt(t *testing.T) {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(issuer.Close)
	s := open(t, fmt.Sprintf(`{processor: {partitions: 1}, %s,
  auth: {issuers: [{issuer: %q, jwksUrl: %[2]q, audience: chat, algorithms: [EdDSA], userPrefix: "sso-"}]}}`, oneTopic, issuer.URL))
	_, private, err := ed25519.GenerateKey(nil)
	check(err)
	hold := func(user, id string) {
		token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{"iss": issuer.URL, "aud": "chat", "sub": user, "exp": time.Now().Add(time.Hour).Unix()})
		token.Header["kid"] = "k"
		s.publish(command("sso-"+user, must(token.SignedString(private)), turn(id, "my word is MANGGIS")))
	}
	const held = "$KV.TURNFOLD_SECRETS.held.>"

	hold("ayu", "held")
	s.say("budi", "b1", "hello")
	s.expect("window b1")
	s.await("an empty inbox", func() bool { return len(s.stored("TURNFOLD_IN", ">")) == 0 })
	wantNoText(t, "the held command", string(s.stored("KV_TURNFOLD_SECRETS", held)[0].Data), "MANGGIS")

	s.publish(command("sso-ayu", s.serviceToken(identity.Ops), `{"type":"erase","id":"e"}`))
	s.await("the erasure", func() bool { return len(s.stored("TURNFOLD_OUT", "turnfold.out.erased.>")) == 1 })
	if left := s.stored("TURNFOLD_IN", ">"); len(left) > 0 {
		t.Errorf("the inbox still has %s", left[0].Data)
	}
	s.await("the hold's end", func() bool { return len(s.stored("KV_TURNFOLD_SECRETS", held)) == 0 })
	s.expect("erased e")

	for i := range 100 {
		hold("citra", fmt.Sprint(i))
	}
	wantText(t, s.expect("rejected unavailable").Message, "issuer cannot be reached")
}
