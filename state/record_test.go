package state_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

// waysOut are the ways in which an exchange leaves the recent history.
var waysOut = map[string]func(c *chat){
	"sliding": func(c *chat) {
		for i := range 16 {
			c.exchange(fmt.Sprint("Does model ", i, " come in green?"), "It does.")
		}
	},
	"a soft reset": func(c *chat) {
		c.exchange("Ada cabang di Solo?", "Ada.")
		c.send(with{"type": "reset", "mode": "soft"})
	},
	"a pause": func(c *chat) { c.wait(20 * time.Minute) },
	"three closes": func(c *chat) {
		for range 3 {
			c.wait(26 * time.Hour)
			c.exchange("sip", "Siap.")
		}
	},
}

func inOrder(t testing.TB, text string, wanted ...string) {
	t.Helper()
	rest := text
	for _, want := range wanted {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, text)
		}
	}
}

func TestWhatWasSaidStaysTrue(t *testing.T) {
	// The user and the assistant take turns.
	for name, said := range map[string][]string{
		"retraction":   {"Go ahead and scrap booking BK-2041.", "Just to be sure, scrap BK-2041?", "hang on, nah, keep it", "Kept."},
		"ralat":        {"batalin aja pesanan INV-903", "INV-903 dibatalkan ya kak?", "eh jangan deng, ga jadi", "Oke."},
		"prohibition":  {"whatever happens, nobody rings my office", "Got it."},
		"larangan":     {"paketnya jgn dititip ke satpam", "Siap."},
		"correction":   {"we're over in Leeds", "Lovely.", "scratch that, it's York these days", "York then."},
		"pindah":       {"kosanku di Sleman", "Dicatat.", "skrg udah balik ke Klaten ding", "Baik."},
		"short answer": {"the kettle leaks", "Swap it, or your money back?", "first one", "A swap it is."},
		"jawab pendek": {"kaosnya sobek", "Mau ganti barang atau uang kembali?", "yg belakangan", "Baik, uang kembali."},
	} {
		for way, leave := range waysOut {
			t.Run(name+"/"+way, func(t *testing.T) {
				c := newChat(t, shop)
				for i := 0; i < len(said); i += 2 {
					c.exchange(said[i], said[i+1])
				}
				leave(c)
				w := c.says("So?").window()
				equal(t, "still a message", w.holds(said[0]), false)
				inOrder(t, w.text(), said...)
				equal(t, "times that it is told", strings.Count(w.text(), said[0]), 1)
			})
		}
	}
}

func TestListKeepsItsNegation(t *testing.T) {
	for _, list := range []string{"Leave all of these alone:\n1. close ACC-7\n2. bill ACC-8", "Yang ini JANGAN diproses:\n* retur INV-71\n* kirim INV-72"} {
		c := newChat(t, shop)
		c.exchange(list, "Ok.")
		c.wait(time.Hour)
		has(t, c.says("Hm").window().text(), strings.ReplaceAll(list, "\n", " ↵ "))
	}
}

func TestCallKeepsItsOutcome(t *testing.T) {
	for name, c := range map[string]struct{ request, result, told string }{
		"failed":   {"pay me back for BK-17", `{"booking":"BK-17","paid":false,"why":"card closed"}`, "paid: false, why: card closed"},
		"gagal":    {"cairin dana BK-17 dong", "Gagal: rekening dibekukan", "Gagal: rekening dibekukan"},
		"done":     {"send the deposit back", `{"done":true}`, "{done: true}"},
		"berhasil": {"transfer balik ya", `{"hasil":"terkirim"}`, "hasil: terkirim"},
	} {
		for way, leave := range waysOut {
			t.Run(name+"/"+way, func(t *testing.T) {
				chat := newChat(t, shop)
				chat.says(c.request)
				chat.calls(call("c1", "send", `{"booking":"BK-17","amount":75000}`))
				chat.result("c1", c.result)
				chat.answer("Ok.")
				leave(chat)
				inOrder(t, chat.says("So?").window().text(), c.request, "Called send {booking: BK-17, amount: 75000} → ", c.told)
			})
		}
	}
}

func TestBurstStaysWithItsQuestion(t *testing.T) {
	for question, burst := range map[string]string{
		"Pick it up on Monday or on Friday?": "um|one sec|checking|my calendar|sorry|lol|right|ok so|I guess|yeah|the later one|I also need a cheap Italian restaurant in the centre",
		"Mau diambil Senin atau Jumat?":      "eh|bntr|liat jadwal|duh|maap|hehe|nah|gini|kayaknya|iya|yg belakangan|sekalian cariin restoran murah di tengah kota buat makan malam",
	} {
		c := newChat(t, shop, detecting, history(2, 2), func(s *settings.Settings) { s.Conversation.TopicSwitch.Sensitivity = 1 })
		c.exchange("Hi", "Hello.")
		c.exchange(parcel, question)
		for text := range strings.SplitSeq(burst, "|") {
			w := c.says(text).window()
			equal(t, "the message before the burst", w.messages[len(w.messages)-2].Content.Text, question)
		}
	}
}

// While the record has room, every user statement and every call's outcome since the last hard reset is in the window, in order.
func TestWindowHoldsAllSinceTheLastHardReset(t *testing.T) {
	for seed := range uint64(*seeds+3) / 4 {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(seed, 2))}
			turns := 1 + d.IntN(10)
			c := newChat(t, shop, detecting, history(turns, 1+d.IntN(turns)), func(s *settings.Settings) {
				s.Conversation.MaxTurnsPerSession, s.Conversation.TopicSwitch.Sensitivity = pick(d, 3, 50), pick(d, 0.5, 1)
			})
			var told []string
			for n := range 40 {
				told = append(told, fmt.Sprintf("%s #%d;", pick(d, parcel, courier, otherMatter, backToParcel, "no, wait", "eh ga jadi deh", "makasih"), n))
				inOrder(t, c.says(told[len(told)-1]).window().text(), told...)
				if d.IntN(4) == 0 {
					continue
				}
				if d.IntN(3) == 0 {
					id := c.calls(call("call_0", "lookup", "{}")).only(events.ToolAuthorized).CallID
					told = append(told, fmt.Sprintf("refused #%d;", n))
					inOrder(t, c.result(id, fmt.Sprintf(`{"outcome":%q}`, told[len(told)-1])).window().text(), told...)
				}
				c.answer(pick(d, "Shall I?", "Baik kak.", "It left the warehouse."))
				switch d.IntN(16) {
				case 0, 1:
					c.wait(pick(d, 20*time.Minute, 30*time.Hour))
				case 2:
					c.send(pick(d, with{"type": "close"}, with{"type": "reset", "mode": "soft"}))
				case 3:
					c.restart()
				case 4:
					c.send(with{"type": "reset"})
					told = nil
				}
			}
		})
	}
}
