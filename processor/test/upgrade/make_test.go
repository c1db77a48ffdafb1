package upgrade

import (
	"archive/zip"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
)

var release = flag.String("make", "", "write the fixtures anew with this binary, which must store format 1")

func TestMakeFixtures(t *testing.T) {
	if *release == "" {
		t.Skip("only with -make")
	}
	for name, ending := range map[string]syscall.Signal{"stopped": syscall.SIGTERM, "killed": syscall.SIGKILL} {
		dir := t.TempDir()
		serve(t, dir, firstVisit, syscall.SIGTERM)
		serve(t, dir, secondVisit, ending)
		file := must(os.Create("testdata/format1-" + name + ".zip"))
		archive := zip.NewWriter(file)
		check(archive.AddFS(os.DirFS(dir)))
		check(archive.Close())
		check(file.Close())
	}
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { check(listener.Close()) }()
	return listener.Addr().String()
}

func serve(t *testing.T, dir string, visit func(*client), ending syscall.Signal) {
	listen, health := freeAddress(), freeAddress()
	process := exec.Command(*release, "serve", "--dir", dir, "--listen", listen, "--http", health, "--config", "testdata/format1.yaml")
	process.Stderr = os.Stderr
	check(process.Start())
	defer func() {
		check(process.Process.Signal(ending))
		_ = process.Wait() // a kill is an error
	}()
	awaitReady(t, health)
	visit(connect(t, "nats://"+listen, dir))
}

func awaitReady(t *testing.T, health string) {
	await(t, "the earlier release", func() bool {
		response, err := http.Get("http://" + health + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

// firstVisit ends up in snapshots in both fixtures.
func firstVisit(c *client) {
	c.say("ayu", "gym", "a1", "My locker code at the gym is MANGGIS")
	c.answer("ayu", "gym", "a1", "I will remember your locker code.")
	c.do(identity.Channel, "ayu", events.Closed, fields{"type": "close", "id": "a2", "sessionId": "gym"})
	c.send(identity.Worker, "ayu", fields{"type": "task", "id": "a3", "instructions": "Never promise a delivery date.", "plan": "1. Find the parcel"})
	c.say("ayu", "default", "a4", "Send the invoice to ayu@example.com", fields{"profile": fields{"tone": "formal"}, "channel": "whatsapp", "metadata": fields{"chat": 42}})
	c.answer("ayu", "default", "a4", "The invoice goes to [EMAIL_1].", fields{"providerData": fields{"reasoning_content": "She wants an invoice."}})

	var parcels []string
	for i := range 400 {
		parcels = append(parcels, fmt.Sprintf("Parcel P%d lies on shelf S%d of the north warehouse.", i, i%7))
	}
	parcels[200] = "Parcel P200 holds the RAMBUTAN."
	c.say("budi", "default", "b1", "Where are the parcels of order ORD-7731?")
	call := c.call("budi", "b1", events.ToolAuthorized, "find_order", `{"id":"ORD-7731"}`)
	c.do(identity.Tool, "budi", events.Window, turn("b2", "default", "tool", strings.Join(parcels, "\n"), fields{"tool_call_id": call.CallID}))
	c.answer("budi", "default", "b2", "They are in the north warehouse.")

	c.say("dewi", "default", "d1", "My secret word is DURIAN, and I am dewi@example.com")
	c.say("eko", "default", "e1", "My secret word is SALAK")
	c.do(identity.Ops, "eko", events.Erased, fields{"type": "erase", "id": "e2"})

	for i, text := range []string{
		"Pesanan ORD-1001 saya belum sampai", "Pesanan itu dikirim ke Bandung", "Kurirnya bilang paket tertahan di gudang",
		"Tolong kirim ulang paketnya hari Senin", "Paketnya berisi sepatu ukuran 42", "Kalau paket hilang saya minta uang kembali",
		"Ganti topik, bagaimana cara mengganti kata sandi akun saya?", "Saya tidak menerima kode untuk masuk ke akun",
	} {
		id := fmt.Sprint("f", i+1)
		c.say("fajar", "default", id, text)
		c.answer("fajar", "default", id, "Baik, saya catat.")
	}
}

// secondVisit is only in the journal of the fixture that was killed.
func secondVisit(c *client) {
	c.do(identity.Ops, "dewi", events.Erased, fields{"type": "erase", "id": "d2"})
	c.say("eko", "default", "e3", "I am back, and my new word is NANAS")
	c.do(identity.Channel, "stranger", events.Rejected, fields{"type": "nonsense", "id": "s1"})
	c.say("gita", "photos", "g1", []fields{
		{"type": "text", "text": "The KELAPA lamp came broken"}, {"type": "image_url", "image_url": fields{"url": "https://shop.example/lamp.jpg"}},
	})
	c.answer("gita", "photos", "g1", "I am sorry about the lamp.")
	c.do(identity.Channel, "gita", events.Closed, fields{"type": "close", "id": "g2", "sessionId": "photos"})
	c.say("citra", "default", "c1", "Has ORD-5512 shipped?")
	c.call("citra", "c1", events.ToolAuthorized, "find_order", `{"id":"ORD-5512"}`)
	c.say("ayu", "default", "a5", "And call me on 0812-3456-7890 about the invoice", fields{"channel": "whatsapp", "metadata": fields{"chat": 43}})
}
