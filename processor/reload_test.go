package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
)

func withPrompt(prompt string) string {
	return "processor: {partitions: 2, fsync: false}\ndefaultPersona: shop\npersonas:\n  shop: {systemPrompt: " + prompt + ", allowedTools: [find]}\n"
}

func TestAReloadUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	i := startInstance(t, instanceOptions(t, withPrompt("version0")))
	i.work(func(context.Context, *events.Event) (client.Answer, error) { return client.Answer{Text: "ok"}, nil })
	channel, operator := i.outsider(events.PartyChannel), i.operator()
	var load sync.WaitGroup
	var reloaded atomic.Bool
	var answered atomic.Int64
	for user := range 6 {
		load.Go(func() {
			for !reloaded.Load() && i.ask(channel, fmt.Sprint("user", user), client.UserTurn("", "Where is my order?")) == "ok" {
				answered.Add(1)
			}
		})
	}
	for version := 1; version <= 5; version++ {
		i.await("more turns are answered", func() bool { return answered.Load() >= int64(10*version) })
		i.rewrite(withPrompt(fmt.Sprint("version", version)) + fmt.Sprintf("conversation: {history: {maxTurns: %d}}", 2+version%3))
		if done := orPanic(ops.ReloadAll(t.Context(), operator)); len(done) != 1 || done[0].Error != "" {
			t.Errorf("got %+v", done)
		}
	}
	reloaded.Store(true)
	load.Wait()

	orPanic(ops.Verify.Call(t.Context(), operator, ops.ReplayRequest{}, func(f replay.Finding) error { return fmt.Errorf("the replay differs: %+v", f) }))
	replies := orPanic(i.streams.Events.Count(t.Context(), events.DefaultNamespace.OutFilter(events.Reply, "", ""), 0))
	if int64(replies) != answered.Load() {
		t.Errorf("%d replies are stored for %d turns", replies, answered.Load())
	}
}

func TestAReloadChangesWhatTheModelGetsAndABadFileNothing(t *testing.T) {
	t.Parallel()
	i := startInstance(t, instanceOptions(t, withPrompt("first")))
	i.work(echoRequest)
	channel := i.outsider(events.PartyChannel)
	i.checkReload(func(s *settings.Settings) error {
		if s.Auth.DefaultLocale == "xx" {
			return errors.New("a part objects")
		}
		return nil
	})
	for file, cause := range map[string]string{
		"":                                "turnfold.yaml:1: the file sets nothing",
		"\uFEFF# later\r\n\r\n":           "sets nothing",
		"---\n{}\n":                       "sets nothing",
		withPrompt("bad") + "personsa: 1": "turnfold.yaml:5: unknown key",
		withPrompt("bad") + "auth: {defaultLocale: xx}":                                              "a part objects",
		withPrompt("bad") + "auth: {issuers: [{issuer: shop, audience: a, secretEnv: NEVER_SET_1}]}": "NEVER_SET_1",
	} {
		i.rewrite(file)
		if _, err := i.Reload(t.Context()); err == nil {
			t.Fatalf("%q was taken", file)
		}
		wantIn(t, i.log.String(), cause)
	}
	wantIn(t, i.page("/metrics"), "turnfold_config_reload_failed 1")
	wantIn(t, i.ask(channel, "ayu", client.UserTurn("", "Halo")), "first")

	i.rewrite(strings.Replace(withPrompt("second"), "partitions: 2", "partitions: 3", 1) + "namespace: other\nchannels: [default, sms]")
	if done := orPanic(i.Reload(t.Context())); !slices.Equal(done.NeedRestart, []string{"namespace", "processor.partitions"}) {
		t.Errorf("got %+v", done)
	}
	wantIn(t, i.page("/metrics"), "turnfold_config_reload_failed 0")
	turn := client.UserTurn("", "Halo")
	turn.Channel = "sms"
	wantIn(t, i.ask(channel, "budi", turn), "second")

	// A channel that was connected all along reads the new consumer.
	ctx, delivered := context.WithCancel(t.Context())
	orPanic(0, channel.Deliver(ctx, "sms", client.ConsumeOptions{}, func(context.Context, *events.Event) error {
		delivered()
		return nil
	}))
}

func TestAnOverlayOutlivesAReloadAndIsRecorded(t *testing.T) {
	t.Parallel()
	i := startInstance(t, instanceOptions(t, withPrompt("first")))
	i.work(echoRequest)
	channel, learnt, announced := i.outsider(events.PartyChannel), "Finds an order", 0
	i.onReload(func(*settings.Settings) { announced++ })
	orPanic(0, i.amendSettings(t.Context(), func(s *settings.Settings) { s.Tools["find"] = settings.Tool{Description: learnt} }))
	wantIn(t, i.ask(channel, "ayu", client.UserTurn("", "Halo")), "Finds an order")

	learnt = "Finds a parcel"
	orPanic(0, i.reapplySettings(t.Context()))
	wantIn(t, i.ask(channel, "budi", client.UserTurn("", "Halo")), "Finds a parcel")

	i.rewrite(withPrompt("second"))
	orPanic(i.Reload(t.Context()))
	wantIn(t, i.ask(channel, "citra", client.UserTurn("", "Halo")), "Finds a parcel", "second")
	if announced != 3 || len(i.options.Settings.Tools) != 0 {
		t.Errorf("%d changes were announced, and the loaded tools are %v", announced, i.options.Settings.Tools)
	}
	orPanic(ops.Verify.Call(t.Context(), i.operator(), ops.ReplayRequest{}, func(f replay.Finding) error { return fmt.Errorf("the replay differs: %+v", f) }))
}

func TestAReloadAddsAndRemovesAnIssuer(t *testing.T) {
	secret := strings.Repeat("s", 32)
	t.Setenv("SHOP_SECRET", secret)
	i := startInstance(t, instanceOptions(t, withPrompt("first")))
	i.work(echoRequest)
	claims := jwt.MapClaims{"iss": "shop", "aud": "chat", "sub": "ayu", "exp": time.Now().Add(time.Hour).Unix()}
	options := client.Options{Token: orPanic(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret)))}
	if _, err := client.Connect(i.URL(), options); !errors.Is(err, nats.ErrAuthorization) {
		t.Fatalf("before the issuer is trusted: %v", err)
	}

	i.rewrite(withPrompt("first") + "auth: {issuers: [{issuer: shop, audience: chat, secretEnv: SHOP_SECRET}]}")
	orPanic(i.Reload(t.Context()))
	user, bystander := orPanic(client.Connect(i.URL(), options, nats.NoReconnect())), i.outsider(events.PartyChannel)
	defer user.Close()
	wantIn(t, i.ask(user, "ayu", client.UserTurn("", "Halo")), "Halo")

	i.rewrite(withPrompt("first"))
	orPanic(i.Reload(t.Context()))
	i.await("the removed issuer's user is disconnected", user.Conn().IsClosed)
	if _, err := bystander.WithToken(options.Token).Ask(t.Context(), "ayu", client.UserTurn("", "Lagi")); !errors.Is(err, events.CodeUnauthenticated) {
		t.Errorf("a command with its token gives %v", err)
	}
	if bystander.Conn().Stats().Reconnects != 0 {
		t.Error("a client of another issuer was disconnected")
	}
}
