package broker_test

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/broker"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
)

func refusesToStart(t *testing.T, o broker.Options, advice string) {
	t.Helper()
	b, err := broker.Start(o)
	if err == nil {
		b.Close()
	}
	if err == nil || !strings.Contains(err.Error(), advice) {
		t.Errorf("got %v, want an error with %q", err, advice)
	}
}

func TestStartErrorsSayWhatToDo(t *testing.T) {
	first := options(t)
	f := start(t, first)
	refusesToStart(t, first, "another `turnfold serve`")
	o := options(t)
	for listen, advice := range map[string]string{
		strings.TrimPrefix(f.URL(), "nats://"): "already in use",
		"4222":                                 "HOST:PORT",
		"0.0.0.0:0":                            "--tls-cert",
		":0":                                   "--insecure",
	} {
		o.Listen = listen
		refusesToStart(t, o, advice)
	}
	o.Listen, o.TLS = "127.0.0.1:0", broker.TLS{CertFile: "missing.pem", KeyFile: "missing.pem"}
	refusesToStart(t, o, "missing.pem")
	o.TLS = broker.TLS{}
	start(t, o) // no failed start has kept the folder
}

func TestDataIsEncryptedAndSurvivesAWrongKey(t *testing.T) {
	o := options(t)
	f := start(t, o)
	const secret = "a marker that must not be on disk"
	must(f.js.Publish(t.Context(), ns.Out(events.Window, "support", "ayu"), []byte(secret)))
	f.durable("workers-support", events.Window)
	f.Close()
	check(filepath.WalkDir(o.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(must(os.ReadFile(path)), []byte(secret)) {
			t.Errorf("%s holds plain text", path)
		}
		return err
	}))

	wrong := o
	wrong.StoreKey = bytes.Repeat([]byte{3}, 32)
	refusesToStart(t, wrong, "does not match")
	keyCheck := filepath.Join(o.Dir, "data", "key-check")
	check(os.Rename(keyCheck, keyCheck+".away"))
	refusesToStart(t, wrong, "is missing")
	check(os.Rename(keyCheck+".away", keyCheck))

	worker := start(t, o).dial(tokenOf(identity.Worker))
	if got := must(must(worker.js.Consumer(t.Context(), "TURNFOLD_OUT", "workers-support")).Next()).Data(); string(got) != secret {
		t.Errorf("after the restart the event is %q", got)
	}
}

func TestAFiredTimerIsNoErrorAtTheNextStart(t *testing.T) {
	o := options(t)
	f := start(t, o)
	timers := must(f.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "TIMERS", Subjects: []string{"timer.*"}, AllowAtomicPublish: true, AllowMsgSchedules: true}))
	check(f.conn.PublishMsg(&nats.Msg{Subject: "timer.due", Header: nats.Header{
		"Nats-Batch-Id": {"b"}, "Nats-Batch-Sequence": {"1"},
		jetstream.ScheduleHeader: {"@at 2020-01-01T00:00:00Z"}, jetstream.ScheduleTargetHeader: {"timer.fired"},
	}}))
	must(f.js.PublishMsg(t.Context(), &nats.Msg{Subject: "timer.other", Header: nats.Header{"Nats-Batch-Id": {"b"}, "Nats-Batch-Sequence": {"2"}, "Nats-Batch-Commit": {"1"}}}))
	eventually(t, "the timer has fired", func() bool {
		_, err := timers.GetLastMsgForSubject(t.Context(), "timer.fired")
		return err == nil
	})
	f.Close()

	if log := start(t, o).log.String(); strings.Contains(log, `"level":"error"`) {
		t.Error(log)
	}
}

func TestTLS(t *testing.T) {
	web := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	web.Close()
	o := options(t)
	o.TLS = broker.TLS{CertFile: filepath.Join(o.Dir, "cert.pem"), KeyFile: filepath.Join(o.Dir, "key.pem")}
	key := must(x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey))
	check(os.WriteFile(o.TLS.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), 0o600))
	check(os.WriteFile(o.TLS.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	c := start(t, o).dial(tokenOf(identity.User), nats.RootCAs(o.TLS.CertFile))
	if !c.TLSRequired() || !c.answered(ns.In("ayu"), "") {
		t.Error("want a working connection that requires TLS")
	}
}

func TestOnlyGoodTokensConnectAndNoneIsLogged(t *testing.T) {
	f := start(t, options(t))
	good := userToken("ayu@example.com")
	for name, credentials := range map[string]nats.Option{
		"no token":         nats.Name(good),
		"garbage":          nats.Token("secret"),
		"another key":      nats.Token(must(issuers.Mint(bytes.Repeat([]byte{9}, 32), issuers.Grant{User: "ayu"}, time.Hour))),
		"expired":          nats.Token(must(issuers.Mint(signingKey, issuers.Grant{User: "ayu"}, -time.Minute))),
		"in the user name": nats.UserInfo(good, ""),
	} {
		if _, err := nats.Connect(f.URL(), credentials); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	f.dial(good, nats.Name("ayu@example.com")).answered(ns.In("budi@example.com"), "")
	eventually(t, "the violation is logged", func() bool { return strings.Contains(f.log.String(), "Publish Violation") })
	if log := f.log.String(); strings.Contains(log, "eyJ") || strings.Contains(log, "example") || !strings.Contains(log, "the token has expired") {
		t.Errorf("the log must give causes, and no token or address:\n%s", log)
	}
}

func TestALongTokenConnectsUntilItExpires(t *testing.T) {
	f := start(t, options(t))
	roles := strings.Fields(strings.Repeat("one-of-very-many-groups ", 700))
	c := f.dial(must(issuers.Mint(signingKey, issuers.Grant{User: "ayu", Roles: roles}, 2*time.Second)), nats.NoReconnect())
	eventually(t, "the connection is closed", c.IsClosed)
	if err := <-c.violations; !errors.Is(err, nats.ErrAuthExpired) {
		t.Errorf("closed by %v", err)
	}
}

func TestAccountsAreReusedWithoutTheirLastUsersRights(t *testing.T) {
	f := start(t, options(t))
	for range 100 {
		c := f.dial(userToken("budi"))
		must(c.SubscribeSync(ns.OutFilter("", "", "budi")))
		check(c.Flush())
		c.Close()
		eventually(t, "the server sees the close", func() bool { return broker.Connections(f.Broker) == 2 })
	}
	if accounts := broker.Accounts(f.Broker); accounts > 10 {
		t.Errorf("%d accounts for one connection at a time", accounts)
	}
	c := f.dial(userToken("ayu"))
	sub := must(c.SubscribeSync(ns.OutFilter("", "", "ayu")))
	check(c.Flush())
	f.emit(events.Reply, "default", "budi")
	f.emit(events.Reply, "default", "ayu")
	if got := c.received(sub); len(got) != 1 || c.answered(ns.In("budi"), "") {
		t.Errorf("the next user hears %v, or publishes as the last", got)
	}
}
