package topic_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/topic"
)

func turn(text string) topic.Turn {
	return topic.Turn{Text: text, Vector: embedding.Builtin().Vector(text), Model: embedding.Builtin().Model()}
}

// play runs a transcript. "A" starts an assistant turn. A user turn starts with its topic's id, and
// with "+" if it must open that topic or "<" if it must resume it.
func play(t testing.TB, transcript string) *topic.Tracker {
	t.Helper()
	tracker := new(topic.Tracker)
	for line := range strings.Lines(strings.TrimSpace(transcript)) {
		want, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if want == "A" {
			tracker.Assistant(turn(text))
			continue
		}
		d := tracker.Judge(turn(text), 0.5)
		if got := fmt.Sprint(d.ID) + [...]string{"", "+", "<"}[d.Change]; got != want {
			t.Errorf("%q: got %s (score %.3f), want %s", text, got, d.Score, want)
		}
		tracker.User(turn(text), d)
	}
	return tracker
}

const (
	english = `
		1 Hi, my order 66104 with the garden chairs has not been shipped
		A Sorry about that. Order 66104 leaves the warehouse today.`
	indonesian = `
		1 kak, pesanan 66104 isi rak buku kok belum dikirim ya
		A Mohon maaf, Kak. Pesanan 66104 dikirim hari ini.`
)

func TestTranscripts(t *testing.T) {
	for name, transcript := range map[string]string{
		"switch and return": english + `
			1 can I get the tracking number
			A It is TR55102.
			2+ I can't remember my password, how do I reset it?
			A I have sent you a link.
			2 the link doesn't open
			A Please try another browser.
			1< Back to the garden chairs, will the order ship in one box?`,
		"the same in Indonesian": indonesian + `
			1 resinya mana
			A Resinya TR55102.
			2+ btw cara ganti password akun gimana ya
			A Tautannya sudah saya kirim.
			2 linknya gak bisa dibuka
			A Coba pakai browser lain.
			1< balik ke pesanan rak buku tadi, dikirim pakai kurir apa?`,
		"return by identifier": english + `
			2+ What is the weather like in Oslo this weekend?
			A Cold, with some snow.
			1< any news on 66104 yet?`,
		"elliptical return": indonesian + `
			2+ saya juga mau tanya cara ganti password akun
			A Tautannya sudah saya kirim.
			2 oke
			A Ada lagi, Kak?
			1< pesanannya gimana?`,
		"another matter of the same company": `
			1 my bill is higher than last month and i dont know why
			A Your discount ended in May, so the plan is now $45.
			1 nobody told me
			A I'm sorry. We sent an email in April.
			2+ the router in my living room keeps losing the wifi signal
			A Please restart it. Is the light red?
			2 no its green
			A Then I'll send a technician.
			1< about the bill again, when is it due`,
		"short switch": indonesian + `
			2+ resep soto ayam dong`,
		"long turn on the same matter": english + `
			1 I ordered those chairs three weeks ago for a party in the garden, the site promised delivery in five days, and every time I ask I am told that the order is about to leave the warehouse, so I would like a real date for the shipment.`,
		"long turn on the same matter in Indonesian": indonesian + `
			1 Saya pesan rak itu sudah dua minggu lalu karena mau dipakai buat pindahan, katanya dikirim dalam tiga hari, tapi tiap saya tanya jawabannya selalu sama dan barangnya belum jalan juga dari gudang.`,
		"answer to a question": english + `
			A Where should the driver leave them?
			1 behind the blue shed next to the bicycles`,
		"masked details answer a question": indonesian + `
			A Boleh minta nama dan alamat penerimanya?
			1 [NAME_1], [ADDRESS_1], Depok. hp [PHONE_1]
			A Terima kasih. Untuk verifikasi, tanggal lahirnya?
			1 [BIRTH_DATE_1]`,
		"a masked name ties no topics together": `
			1 This is [NAME_1], my order of garden chairs has not been shipped
			A Sorry about that, [NAME_1]. It leaves the warehouse today.
			2+ I can't remember the password for the account of [NAME_1], how do I reset it?`,
		"return by masked identifier": `
			1 my transfer to [BANK_ACCOUNT_1] has not arrived
			A It is still being processed.
			2+ What is the weather like in Oslo this weekend?
			A Cold, with some snow.
			1< any news on [BANK_ACCOUNT_1] yet?`,
		"a long welcome is no topic": `
			1 hi there, i need some help please
			A Hello and welcome to Acme support! How can I help you today?
			1 my card was charged twice for the same order`,
		"a greeting is no topic": `
			1 halo kak
			A Halo! Ada yang bisa dibantu?
			1 saya mau tanya tagihan internet bulan ini`,
	} {
		t.Run(name, func(t *testing.T) { play(t, transcript) })
	}
}

func TestFollowUpsAreNeverSwitches(t *testing.T) {
	for _, history := range []string{
		english,
		indonesian,
		english + "\n1 thanks, bye\nA You're welcome. Goodbye!",
		"1 I forgot my password\nA Here is a link.\n2+ Also, has my order of garden chairs shipped?\nA Yes. Anything else?",
	} {
		tracker := play(t, history)
		for _, text := range []string{"When will it arrive?", "ongkirnya berapa?", "ok", "OK.", "42", "66104", "0812-555 1", "👍", "", "???", "[BANK_ACCOUNT_1]", "[PHONE_1] [ADDRESS_2]"} {
			if d := tracker.Judge(turn(text), 1); d.Change != topic.None || d.ID != tracker.Current() {
				t.Errorf("%q after %q: %+v", text, history, d)
			}
		}
	}
}

var weather = turn("What is the weather like in Oslo this weekend?")

func TestSensitivity(t *testing.T) {
	tracker := play(t, english)
	if d := tracker.Judge(weather, 0); d.Change != topic.None || d.Score < 0.5 {
		t.Errorf("at 0: %+v", d)
	}
	if d := tracker.Judge(weather, 1); d.Change != topic.Switched {
		t.Errorf("at 1: %+v", d)
	}
}

func TestJudgeChangesNothingAndSurvivesStorage(t *testing.T) {
	tracker := play(t, english)
	tracker.User(weather, topic.Decision{ID: 2})
	data, err := cbor.Marshal(tracker)
	var loaded topic.Tracker
	if err != nil || cbor.Unmarshal(data, &loaded) != nil {
		t.Fatal(err)
	}
	next := turn("back to my order of chairs")
	if a, b := tracker.Judge(next, 0.5), loaded.Judge(next, 0.5); a != b || !reflect.DeepEqual(*tracker, loaded) {
		t.Errorf("%+v before storage, %+v after", a, b)
	}
}

// Format 1 stored a topic's keys 1 to 7 and a trace's keys 1 to 3.
func TestATrackerOfFormat1StillJudges(t *testing.T) {
	tracker := play(t, english)
	tracker.User(weather, topic.Decision{ID: 2})
	subject := func(s topic.Subject) map[int]any {
		return map[int]any{1: s.ID, 2: s.Turns, 3: s.Mass, 4: s.Centre, 5: s.Keywords, 6: s.Identifiers, 7: s.Fields}
	}
	data, err := cbor.Marshal(map[int]any{
		1: subject(tracker.Active), 2: []any{subject(tracker.Earlier[0])}, 3: 2, 4: tracker.Model,
		5: map[int]any{1: weather.Vector, 2: slices.Repeat([]byte{140}, 16), 3: true},
	})
	var loaded topic.Tracker
	if err != nil || cbor.Unmarshal(data, &loaded) != nil {
		t.Fatal(err)
	}
	for text, id := range map[string]int{"and will it rain on Monday?": 2, "Back to order 66104, has it shipped?": 1} {
		if d := loaded.Judge(turn(text), 0.5); d.ID != id {
			t.Errorf("%q: %+v", text, d)
		}
	}
}

func TestPark(t *testing.T) {
	tracker := play(t, english)
	tracker.Park()
	tracker.Park()
	if d := tracker.Judge(weather, 0.5); d.ID != 2 || d.Change != topic.None || !slices.Equal(tracker.Parked(), []int{1}) {
		t.Errorf("%+v, parked %v", d, tracker.Parked())
	}
	if d := tracker.Judge(turn("Back to order 66104, has it shipped?"), 0.5); d.ID != 1 || d.Change != topic.Resumed {
		t.Errorf("%+v", d)
	}
}

func TestTrackerIsBoundedAndNeverReusesAnID(t *testing.T) {
	var tracker topic.Tracker
	for id := 1; id <= 50; id++ {
		tracker.User(turn("my order is late"), topic.Decision{ID: id})
	}
	tracker.User(turn("my order is late"), topic.Decision{ID: 47})
	if got := tracker.Parked(); !slices.Equal(got, []int{44, 45, 46, 48, 49, 50}) || tracker.Size() > 5<<10 {
		t.Errorf("parked %v in %d bytes", got, tracker.Size())
	}
	if d := tracker.Judge(weather, 1); d.ID != 51 {
		t.Errorf("%+v", d)
	}
}

func TestAnotherModelIsNeverCompared(t *testing.T) {
	tracker := play(t, english)
	other := func(text string) topic.Turn {
		return topic.Turn{Text: text, Vector: slices.Repeat(turn(text).Vector, 3), Model: "other"}
	}
	for _, unusable := range []topic.Turn{other(weather.Text), {Text: weather.Text, Model: weather.Model}} {
		if d := tracker.Judge(unusable, 1); d != (topic.Decision{ID: 1}) {
			t.Errorf("%+v", d)
		}
	}
	tracker.User(other("please ship my order soon"), topic.Decision{ID: 1})
	tracker.Assistant(other("Your order ships today."))
	if s := embedding.Similarity(tracker.Active.Centre, turn("garden chairs").Vector); s > 0.25 {
		t.Errorf("the old vectors are still in the topic: %.2f", s)
	}
	if d := tracker.Judge(other(weather.Text), 0.5); d.Change != topic.Switched {
		t.Errorf("under the new model: %+v", d)
	}
}

func TestFrequent(t *testing.T) {
	var frequent topic.Frequent
	for _, text := range []string{
		"Hello, I need a refund for my blender", "halo kak, tagihan bulan ini berapa", "will it rain tomorrow",
		"hello, where is my refund", "tagihannya kok naik", "Refund please", "mail [EMAIL_1] 5512 xqzzt", "[EMAIL_1] 5512 xqzzt",
	} {
		frequent.Observe(turn(text))
	}
	for _, word := range strings.Fields("tiger piano volcano cheese lawyer bicycle castle dentist galaxy poetry salmon tennis") {
		frequent.Observe(turn(word))
	}
	if got := frequent.Labels(); !slices.Equal(got, []string{"refund", "tagihan"}) || len(frequent.Interests) > 12 {
		t.Errorf("labels %q of %d interests", got, len(frequent.Interests))
	}
}

func FuzzTracker(f *testing.F) {
	f.Add("ongkirnya 12345 [NAME_1] 名前 \xff [", strings.Repeat("a b? ", 400))
	f.Fuzz(func(t *testing.T, user, assistant string) {
		tracker := play(t, english)
		tracker.Assistant(turn(assistant))
		new(topic.Frequent).Observe(turn(user))
		if d := tracker.Judge(turn(user), 0.5); !(d.Score >= 0 && d.Score <= 1) {
			t.Errorf("%+v", d)
		}
	})
}

const twentyWords = "Halo kak, pesanan saya yang kemarin belum sampai juga, bisa tolong dicek paketnya sekarang ada di mana dan kapan dikirim?"

func BenchmarkEmbedAndJudge(b *testing.B) {
	tracker := play(b, indonesian)
	tracker.User(weather, topic.Decision{ID: 2})
	for b.Loop() {
		tracker.Judge(turn(twentyWords), 0.5)
	}
}

func BenchmarkRecord(b *testing.B) {
	tracker, next := play(b, indonesian), turn(twentyWords)
	for b.Loop() {
		tracker.User(next, topic.Decision{ID: 1})
	}
}

func TestJudgingAllocatesNothing(t *testing.T) {
	tracker, next := play(t, indonesian), turn(twentyWords)
	tracker.User(weather, topic.Decision{ID: 2})
	if n := testing.AllocsPerRun(10, func() { tracker.Judge(next, 0.5) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
