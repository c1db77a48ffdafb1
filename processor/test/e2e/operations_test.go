package e2e

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/processor"
)

func wantRefusal(t *testing.T, options processor.Options, cause string) {
	t.Helper()
	service, err := processor.Start(t.Context(), options)
	if err == nil {
		check(service.Close())
		t.Fatal("it started")
	}
	wantText(t, err.Error(), cause)
}

func TestAnInstanceThatDisagreesWithTheStoreRefusesToStart(t *testing.T) {
	s := open(t, "")
	otherKeys := s.options()
	otherKeys.Dir = t.TempDir()
	wantRefusal(t, otherKeys, "master key does not match")
	s.configure("processor: {partitions: 3}")
	wantRefusal(t, s.options(), "the namespace has 8 partitions")
}

func TestAnUnfitServerIsNamed(t *testing.T) {
	for cause, options := range map[string]*server.Options{
		"JetStream is off": {},
		"max_payload":      {JetStream: true, StoreDir: t.TempDir(), MaxPayload: 64 << 10},
	} {
		options.Host, options.Port, options.NoSigs = "127.0.0.1", server.RANDOM_PORT, true
		outside := must(server.NewServer(options))
		outside.Start()
		t.Cleanup(outside.Shutdown)
		outside.ReadyForConnections(time.Minute)
		wantRefusal(t, processor.Options{Dir: t.TempDir(), NATS: outside.ClientURL()}, cause)
	}
}

func TestAFullOutputMakesProcessingWaitAndSayWhy(t *testing.T) {
	s := open(t, oneTopic)
	s.say("ayu", "m1", "first")
	s.expect("window m1")
	limitOutput := func(limit func(*jetstream.StreamInfo) int64) {
		info := s.stream("TURNFOLD_OUT").CachedInfo()
		info.Config.MaxBytes = limit(info)
		must(s.js.UpdateStream(t.Context(), info.Config))
	}
	limitOutput(func(info *jetstream.StreamInfo) int64 { return int64(info.State.Bytes) + 200 })
	heard := must(s.conn.SubscribeSync("turnfold.out.window.>"))
	s.say("ayu", "m2", "second")
	s.await("/readyz to say why", func() bool {
		status, body := s.get("/readyz")
		return status == http.StatusServiceUnavailable && strings.Contains(body, "TURNFOLD_OUT") && strings.Contains(body, "maximum bytes")
	})
	if status, _ := s.get("/healthz"); status != http.StatusOK {
		t.Fatal("/healthz:", status)
	}
	wantText(t, s.log.String(), "maximum bytes")
	s.say("ayu", "m3", "third")
	claims := s.end("TURNFOLD_JOURNAL")
	s.await("more attempts", func() bool { return s.end("TURNFOLD_JOURNAL") >= claims+2 })
	if attempts, _, _ := heard.Pending(); attempts > 1 { // none, if the cursor found the output full first
		t.Errorf("a plain subscriber heard the refused window %d times", attempts)
	}
	limitOutput(func(*jetstream.StreamInfo) int64 { return -1 })
	s.expect("window m2", "window m3")
	s.await("readiness", func() bool { return s.service.Ready() == nil })
}

func TestAUserWithTooManyWaitingIsRefusedAndNothingIsDropped(t *testing.T) {
	s := open(t, "{limits: {waitingPerUser: 2}, "+oneTopic+"}")
	s.stop()
	s.say("ayu", "m1", "one")
	s.say("ayu", "m2", "two")
	if _, err := s.js.PublishMsg(t.Context(), command("ayu", s.userToken("ayu"), turn("m3", "three"))); err == nil {
		t.Fatal("a third was stored")
	}
	s.start()
	s.expect("window m1", "window m2")
}

func TestTurnsWaitForAnUnreachableIssuerWhileOthersGoOn(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	check(err)
	var reachable atomic.Bool
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !reachable.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		must(fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","kid":"k","x":%q}]}`, base64.RawURLEncoding.EncodeToString(public)))
	}))
	t.Cleanup(issuer.Close)
	s := open(t, fmt.Sprintf(`{processor: {partitions: 1}, %s,
  auth: {issuers: [{issuer: %q, jwksUrl: %[2]q, audience: chat, algorithms: [EdDSA], userPrefix: "sso-"}]}}`, oneTopic, issuer.URL))
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{"iss": issuer.URL, "aud": "chat", "sub": "ayu", "exp": time.Now().Add(time.Hour).Unix()})
	token.Header["kid"] = "k"

	s.publish(command("sso-ayu", must(token.SignedString(private)), turn("held", "first")))
	s.say("sso-ayu", "behind", "second, with a token that needs no issuer")
	s.say("budi", "b1", "hello")
	s.expect("window b1")
	s.restart()
	s.say("budi", "b2", "hello again")
	s.expect("window b2")
	reachable.Store(true)
	s.expect("window held", "window behind")
}

func TestACopyOfTheStoppedFolderRestoresEverything(t *testing.T) {
	s := open(t, oneTopic)
	s.say("ayu", "m1", "Send ORD-7731's invoice to ayu@example.com")
	s.expect("window m1")
	s.stopAll()
	restored := t.TempDir()
	check(os.CopyFS(restored, os.DirFS(s.dir)))
	check(os.RemoveAll(s.dir))
	s.dir = restored
	t.Cleanup(s.stopAll)
	s.startAll()
	s.answer("ayu", "a1", "m1", "Sent to [EMAIL_1]")
	wantText(t, s.expect("reply a1").Content, "ayu@example.com")
}

func TestALostSessionsBucketIsRefoldedUnderTheSettingsOfItsTime(t *testing.T) {
	s := open(t, `conversation: {maxTurnsPerSession: 2, topicSwitch: {detection: "off"}}`)
	for _, id := range []string{"m1", "m2", "m3"} {
		s.say("ayu", id, "about ORD-7731")
		s.answer("ayu", "re-"+id, id, "On its way")
	}
	last := s.expect("window m1", "reply re-m1", "window m2", "reply re-m2", "closed max-turns", "window m3", "reply re-m3")
	s.stop()
	check(s.js.DeleteStream(t.Context(), "KV_TURNFOLD_SESSIONS"))
	s.configure(oneTopic)
	s.start()
	s.say("ayu", "m4", "and now?")
	if window := s.expect("window m4"); window.Seq != last.Seq+1 {
		t.Fatalf("seq %d after %d", window.Seq, last.Seq)
	}
}
