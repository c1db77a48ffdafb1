package summary

import "strings"

// cue is the set of signs that a sentence is worth keeping.
type cue uint16

const (
	identifier cue = 1 << iota
	figure
	listItem // a user who numbers their lines is answering questions
	date
	month // a date only beside a number or with a capital, since "may" is also a verb
	amount
	request
	question
	opener // makes a question at the start of a sentence, as chat often has no question mark
	decision
	outcome
	problem
	personal
	pleasantry
	abbreviation
)

const maxCueBytes = 16

var cues = func() map[string]cue {
	table := map[string]cue{}
	for _, group := range []struct {
		cue   cue
		words string
	}{
		{date, `monday tuesday wednesday thursday friday saturday sunday tomorrow tonight deadline
			senin selasa rabu kamis jumat sabtu minggu besok bsk lusa tenggat`},
		{month, `january february march april may june july august september october november december
			januari februari maret mei juni juli agustus oktober desember`},
		{amount, `dollar dollars euro euros rupiah percent hundred thousand million persen ratus seratus ribu seribu juta sejuta miliar`},
		{request, `please pls plz need needs want wants wanna request book reserve cancel change refund upgrade downgrade
			reschedule remind send add remove update modify exchange
			tolong tlg mohon minta mau ingin pengen pengin pingin butuh perlu pesan pesankan batalkan batalin ganti ubah
			kirim kirimkan kirimin carikan cariin cek ingatkan tambah tambahkan hapus tukar retur bantu`},
		{opener, `what when where which who why how can could would
			apa apakah kapan dimana mana siapa kenapa mengapa bagaimana gimana gmn berapa brp bisa bisakah boleh`},
		{decision, `decided decide choose chose prefer prefers rather instead agree agreed confirm proceed accept decline option opsi
			pilih memilih putuskan memutuskan setuju sepakat lanjut lanjutkan jadinya ambil konfirmasi mending batal saja aja`},
		{outcome, `confirmed booked reserved cancelled canceled refunded updated changed scheduled rescheduled shipped delivered
			approved denied rejected declined issued processed completed created sent paid charged escalated transferred
			successfully cannot unable ineligible
			berhasil dibatalkan dikonfirmasi dipesan diubah diganti dikirim dikembalikan diproses disetujui ditolak
			dijadwalkan dibuat dibayar diteruskan diperbarui terkirim selesai lunas`},
		{problem, `broken damaged missing wrong failed fails error delayed stuck crashes complaint
			rusak hilang salah gagal telat terlambat belum blm macet kendala keluhan komplain`},
		{personal, `name address allergic allergy vegetarian vegan halal budget remember
			nama namaku alamat alamatku alamatnya alergi anggaran ingat tinggal`},
		{pleasantry, `thanks thank thx hello hi hey bye goodbye welcome glad appreciate else hesitate wow
			terima makasih trims halo hai selamat kabar senang sampai`},
		{abbreviation, `mr mrs ms dr st no nr vs approx rp jl jln tgl bpk sdr pt cv kec kel kab gg telp`},
	} {
		for word := range strings.FieldsSeq(group.words) {
			table[word] |= group.cue
		}
	}
	return table
}()

func cueOf(word string) cue {
	if len(word) < 2 || len(word) > maxCueBytes {
		return 0
	}
	var lower [maxCueBytes]byte
	for i := range len(word) {
		lower[i] = word[i] | 0x20
	}
	return cues[string(lower[:len(word)])]
}

const (
	toolWorth = 1
	specifics = identifier | figure | date | amount
)

func (s sentence) weight(c cue, worth uint8) uint8 {
	if s.cues&c != 0 {
		return worth
	}
	return 0
}

// judgeUser gives a sentence of the user its kind and worth; 0 drops it.
func judgeUser(s sentence) (Kind, uint8) {
	const plainQuestionWords = 5 // "how are you?" and "is that so?" are shorter
	worth := s.weight(identifier, 3) + s.weight(specifics, 3) + s.weight(decision, 3) + s.weight(personal, 3) +
		s.weight(request, 3) + s.weight(problem|outcome|listItem, 2)
	if s.words >= plainQuestionWords && s.cues&pleasantry == 0 {
		worth += s.weight(question, 1)
	}
	if s.words < 2 && s.cues&specifics == 0 {
		worth = 0
	}
	if s.cues&(request|question) != 0 {
		return UserAsked, worth
	}
	return UserSaid, worth
}

// judgeAssistant keeps results and specifics, not offers and questions.
func judgeAssistant(s sentence) (Kind, uint8) {
	if s.cues&question != 0 && s.cues&specifics == 0 {
		return AssistantSaid, 0
	}
	return AssistantSaid, s.weight(identifier, 2) + s.weight(specifics, 2) + s.weight(outcome, 3)
}
