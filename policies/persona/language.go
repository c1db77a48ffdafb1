package persona

import "strings"

// The languages that [Language] tells apart.
const (
	Indonesian = "id"
	English    = "en"
)

const languageSampleBytes = 400

// Words that each language's speakers do not borrow from the other. "ok", "thank you",
// "please", "order" and "cancel" are everyday Indonesian chat, so they are absent.
const (
	indonesianWords = `ada adalah aja akan aku anda apa apakah atau bagaimana bagus baik banget bantu banyak
		barang baru batal batalkan bayar beli belum berapa besok biaya bikin bisa blm boleh brp buat buka
		bukan butuh cara cari carikan cek coba cuaca dalam dan dapat dari datang deh dengan dgn di dia
		dikirim dimana dong dua dulu enggak ga gak ganti gimana gmn gue habis halo hanya harga hari harus ingin ini itu
		iya jadi jadwal jangan juga kah kak kalau kalo kami kamu kapan kasih karena ke kemarin kenapa kirim
		kita kok lagi lain lalu lebih lupa makan malam mana masih masuk mau melihat memesan mencari mengapa mereka minggu minta mohon mungkin
		nama nanti nggak ngga nih nomor oleh ongkir orang pada pagi pakai paling perlu pesan pesanan pukul punya rumah rusak
		saat saja salah sama sampai sangat satu saya sdh sebuah sedang sekarang selamat semua seperti siang siapa sih sini
		sudah suka sy tahu tanggal tanya tapi tau tdk telah tempat tentang terdekat tersebut tetapi tidak tiket tolong udah untuk utk yang yg`
	englishWords = `a about after again all already also am an and another any anything are arrive arrived at be because been before
		broken but buy by can can't cannot change could did didn't do does doesn't don't find for forgot from get give go going
		got had has have he hello help her here his how i i'd i'll i'm i've if in instead into is isn't it it's its just know
		leave let like long look looking make many me more much my need new not now of on one only or our out
		said send she should show so some something still take tell than that that's the their them then there these
		they think this those to today tomorrow too two us very want wanted was we weather were what what's when where where's which
		who why will with won't would wrong yesterday yet your
		charged every keeps lost might money must never ordered over own paid received savings sure while without you're`
)

// wordLean is +1 for an Indonesian word and -1 for an English one.
var wordLean = func() map[string]int8 {
	lean := map[string]int8{}
	for word := range strings.FieldsSeq(indonesianWords) {
		lean[word] = 1
	}
	for word := range strings.FieldsSeq(englishWords) {
		lean[word] = -1
	}
	return lean
}()

// Language guesses whether text is Indonesian or English. Unless the evidence is
// clear it returns fallback, which should be the previous answer or else the
// locale, so that "ok" or an order number changes nothing.
func Language(text, fallback string) string {
	text = text[:min(len(text), languageSampleBytes)]
	var buffer [24]byte
	word := buffer[:0]
	words, indonesian, english := 0, 0, 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) && inWord(text[i], len(word) > 0) {
			if len(word) < len(buffer) {
				word = append(word, text[i]|0x20)
			}
			continue
		}
		if len(word) == 0 {
			continue
		}
		words++
		if lean := wordLean[string(word)]; lean < 0 {
			english++
		} else if lean > 0 || hasIndonesianSuffix(word) {
			indonesian++
		}
		word = word[:0]
	}
	// Indonesians mix in English far more than the reverse, so English needs the wider lead.
	switch {
	case 2*indonesian > english && 6*indonesian >= words:
		return Indonesian
	case english > 4*indonesian && 4*english >= words:
		return English
	}
	return fallback
}

// inWord keeps digits and other scripts' bytes, so that "A1" and "día" match no listed word.
func inWord(b byte, started bool) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || b >= 0x80 || started && (b == '\'' || '0' <= b && b <= '9')
}

func hasIndonesianSuffix(word []byte) bool {
	if len(word) < 7 { // spares Kenya, Tanya and Balkan
		return false
	}
	suffix := string(word[len(word)-3:])
	return suffix == "nya" || suffix == "kan" || suffix == "kah"
}
