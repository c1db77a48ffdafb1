package recall

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/turnfold/turnfold/policies/embedding"
)

func TestSavingAfterEachTurnRewritesLittle(t *testing.T) {
	const turns = 3000
	c, next, stored, written := newChat(), babble(t), disk{}, 0
	for range turns {
		c.user(next())
		written += stored.save(t, c.Store)
	}
	if each := written / turns; each > smallPieceBytes || len(stored) > 30 {
		t.Errorf("a save writes %d bytes on average, and there are %d pieces", each, len(stored))
	}
	c.recall("dog")
	if c.Changed() != nil {
		t.Error("a search changed a piece")
	}
	if diff := cmp.Diff(c.All(), stored.load(t).All()); diff != "" {
		t.Error(diff)
	}
}

func TestAStoreIsBoundedInBytesAndPieces(t *testing.T) {
	s, stored, wide := &Store{}, disk{}, make(embedding.Vector, 8192)
	for i := range 5000 {
		s.Add(Item{Text: fmt.Sprint("invoice ", i), Vector: wide}, 1<<30)
		if i%100 == 0 {
			stored.save(t, s)
		}
	}
	stored.save(t, s)
	if s.bytes > maxStoredBytes || s.bytes < maxStoredBytes*3/4 || len(stored) >= 400 {
		t.Errorf("%d bytes in %d pieces", s.bytes, len(stored))
	}
}

func TestAFewMemoriesTakeLittleHeap(t *testing.T) {
	c := newChat()
	c.user("My dog is called Rex", "I live in Bandung", "I'm allergic to peanuts")
	c.recall("dog")
	if c.Size() > 3<<10 {
		t.Errorf("three memories take %d bytes", c.Size())
	}
}

func TestLoadSurvivesASaveCutShortAfterAJoin(t *testing.T) {
	c, stored := busyChat(t, 200), disk{}
	stored.save(t, c.Store)
	c.join()
	changed := maps.Clone(stored)
	changed[0] = encodePiece(c.turnsOf(0))
	if diff := cmp.Diff(c.All(), changed.load(t).All()); diff != "" || len(stored) < 2 {
		t.Errorf("%d pieces\n%s", len(stored), diff)
	}
}

func TestLoadNamesWhatIsWrong(t *testing.T) {
	encode := func(p storedPiece) []byte {
		data, err := cbor.Marshal(p)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for want, data := range map[string][]byte{
		"piece 5 is damaged": []byte("nonsense"),
		"has format 2":       encode(storedPiece{Version: 2}),
		"turn 4 does not":    encode(storedPiece{Version: 1, Names: []string{""}, Turns: []storedTurn{{Serial: 4}}}),
		"turn 6 does not":    encode(storedPiece{Version: 1, Turns: []storedTurn{{Serial: 6}}}),
	} {
		if _, err := Load(map[int][]byte{5: data}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzAnyTextIsStoredAndSearched(f *testing.F) {
	for _, text := range []string{"", "\xff\xfe", "won't", "1.?,", "名?前", "31 February 2023, 99 tahun yang lalu", "may 7th last", "di me ber"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, stored := newChat(), disk{}
		c.assistant("Where do you live?")
		c.user(text)
		stored.save(t, c.Store)
		hits := c.Search(c.query(text, 0))
		if diff := cmp.Diff(hits, stored.load(t).Search(c.query(text, 0))); diff != "" {
			t.Error(diff)
		}
		for _, hit := range hits {
			if !(hit.Score >= 0 && hit.Score <= 1) {
				t.Errorf("score %v", hit.Score)
			}
		}
	})
}

func TestAPieceOfFormat1LoadsWhole(t *testing.T) {
	data, err := os.ReadFile("testdata/format1-piece.cbor")
	if err != nil {
		t.Fatal(err)
	}
	want := []turn{
		{text: "Are you allergic to peanuts?", sourceID: "t1", model: "m", vector: []int8{127, 0}, time: start.UnixMilli(), session: 1},
		{text: "Yes", speaker: "Ayu", sourceID: "t2", model: "m", vector: []int8{0, -127}, time: start.UnixMilli() + 1000, session: 1, serial: 1, fromUser: true},
		{text: "Saya tinggal di Bandung", sourceID: "t3", time: start.UnixMilli() + 3600_000, session: 2, serial: 2, fromUser: true},
	}
	if diff := cmp.Diff(want, disk{0: data}.load(t).turns, cmp.AllowUnexported(turn{})); diff != "" {
		t.Error(diff)
	}
}

// FuzzLoad checks that no stored bytes can crash a load, and that what loads can be searched and saved.
func FuzzLoad(f *testing.F) {
	c := newChat()
	c.assistant("Are you allergic to peanuts?")
	c.user("Yes", "I live in Bandung", "We moved to Surabaya", strings.Repeat("A long turn. ", 100))
	piece := c.Changed()[0]
	f.Add(piece, 0, piece, 3)
	f.Add(piece[:len(piece)/2], 0, []byte{0xa0}, -1)
	f.Fuzz(func(t *testing.T, first []byte, firstName int, second []byte, secondName int) {
		stored := disk{firstName: first, secondName: second}
		s, err := Load(stored)
		if err != nil {
			return
		}
		loaded := &chat{Store: s, session: 1, now: start}
		loaded.user("My dog is called Rex")
		loaded.best("Where do I live?")
		maps.Copy(stored, s.Changed())
		maps.DeleteFunc(stored, func(_ int, data []byte) bool { return data == nil })
		if diff := cmp.Diff(s.All(), stored.load(t).All()); diff != "" {
			t.Errorf("saving changed the store:\n%s", diff)
		}
	})
}
