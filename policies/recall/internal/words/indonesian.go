package words

import "strings"

// The Indonesian stemmer has no dictionary. It removes clitics, prefixes and a
// suffix as long as two syllables remain, which almost every root has.

// roots settles what the spelling cannot: common roots that look as if they had
// an Indonesian or English affix, or whose first letter the prefix me- or pe-
// hides. Memasak is from masak but memakai from pakai, and mengirim is from
// kirim but mengisi from isi.
var roots = func() map[string]bool {
	set := map[string]bool{}
	for root := range strings.FieldsSeq(`
		main maju makan mampu mandi marah masak masuk mati menang milik mimpi minat minta minum mohon muat mudah mulai muncul mundur
		naik nama nanti nikah nikmat nilai nyala nyaman nyanyi nyata
		kabar kait kandung karang kata kecewa kejar kelola keluar keluarga keluh kemas kembali kembang kena kenal kendali kendara kering kerja
		ketik kira kirim koleksi konfirmasi konsumsi kontrak kosong kuat kumpul kunci kunjung kurang
		belanja berangkat beranda berani berita bersih dinamis dinding diskusi dimensi direktur
		kebaya kecamatan kecoa kelapa kemeja kenari kepala kepiting keponakan keramik keranjang kereta keripik kerupuk ketua
		melati mentega menteri merdeka merpati mertua metode pelangi pelihara pepaya perahu percaya perempuan periksa perintah periode permata pertama perusahaan pesawat
		sedia sederhana sejarah sekolah selesai semangat sepatu sepeda sepupu setuju terapi terigu terjemah terlambat terminal
		bangku tamu temu punya suka tanya
		akses banding batal beli bimbing gagal jual keliling pancing penting proses saing tinggal transfer`) {
		set[root] = true
	}
	return set
}()

// prefixes lists each spelling of a prefix, longest first. Before a vowel, a
// nasal prefix has swallowed the root's first letter.
var prefixes = []struct {
	text string
	// before holds the consonants that the prefix may stand before; empty means any.
	before string
	// usual and rare are what to put back before a vowel; rare needs a known root.
	usual, rare string
}{
	{"meng", "ghk", "", "k"}, {"peng", "ghk", "", "k"},
	{"meny", "-", "s", "ny"}, {"peny", "-", "s", "ny"},
	{"mem", "bfpv", "p", "m"}, {"pem", "bfpv", "p", "m"},
	{"men", "cdjstz", "t", "n"}, {"pen", "cdjstz", "t", "n"},
	{"ber", "", "", ""}, {"per", "", "", ""}, {"ter", "", "", ""},
	{"me", "lrwy", "-", ""}, {"pe", "lrwy", "-", ""},
	{"di", "", "", ""}, {"ke", "", "", ""},
}

func isVowel(c byte) bool { return c == 'a' || c == 'e' || c == 'i' || c == 'o' || c == 'u' }

// canBeRoot reports whether word has two syllables and starts as Indonesian
// words do, which also spares most English words.
func canBeRoot(word string) bool {
	if roots[word] {
		return true
	}
	vowels := 0
	for i := range len(word) {
		if isVowel(word[i]) {
			vowels++
		}
	}
	return vowels >= 2 && len(word) >= 3 && (isVowel(word[0]) || isVowel(word[1]) || word[1] == 'r' || word[1] == 'l')
}

func withoutSuffix(word string, suffixes ...string) string {
	if roots[word] {
		return word
	}
	for _, suffix := range suffixes {
		if rest, ok := strings.CutSuffix(word, suffix); ok && roots[rest] {
			return rest
		}
	}
	for _, suffix := range suffixes {
		if rest, ok := strings.CutSuffix(word, suffix); ok && canBeRoot(rest) {
			return rest
		}
	}
	return word
}

func withoutClitics(word string) string {
	// These roots end like a clitic, with or without a prefix.
	for _, root := range [...]string{"salah", "nikah", "temu", "tanya", "punya"} {
		if strings.HasSuffix(word, root) {
			return word
		}
	}
	return withoutSuffix(withoutSuffix(word, "lah", "kah", "pun"), "nya", "ku", "mu")
}

// withoutDerivation removes -kan or -an, and -i only from a verb that had a prefix.
func withoutDerivation(word string, prefixed bool) string {
	if !prefixed || strings.HasSuffix(word, "si") || strings.HasSuffix(word, "ai") && !roots[word[:len(word)-1]] {
		return withoutSuffix(word, "kan", "an")
	}
	return withoutSuffix(word, "kan", "an", "i")
}

func withoutPrefix(word string) string {
	for _, prefix := range prefixes {
		rest, ok := strings.CutPrefix(word, prefix.text)
		if !ok || rest == "" {
			continue
		}
		switch {
		case !isVowel(rest[0]):
			if prefix.before != "" && strings.IndexByte(prefix.before, rest[0]) < 0 {
				continue
			}
		case prefix.usual == "-":
			continue
		case roots[withoutDerivation(prefix.rare+rest, true)]:
			rest = prefix.rare + rest
		default:
			rest = prefix.usual + rest
		}
		if canBeRoot(rest) {
			return rest
		}
	}
	return word
}

// indonesianRoot returns the root of a lower-case word.
func indonesianRoot(word string) string {
	word = withoutClitics(word)
	prefixed := false
	for range 2 {
		if root := withoutDerivation(word, prefixed); roots[root] {
			return root
		}
		rest := withoutPrefix(word)
		if rest == word {
			break
		}
		// A suffix may be all that makes the rest long enough: pesan-an, not pe-sanan.
		if bare := withoutDerivation(word, false); withoutPrefix(bare) == bare && !roots[rest] && !isVerbal(word) {
			break
		}
		word, prefixed = rest, true
	}
	return withoutDerivation(word, prefixed)
}

// isVerbal reports whether word starts with a prefix that never pairs with the
// suffix -an, so that a final "an" belongs to the root: dipesan, menyimpan.
func isVerbal(word string) bool {
	return strings.HasPrefix(word, "me") || strings.HasPrefix(word, "di") || strings.HasPrefix(word, "ter") || strings.HasPrefix(word, "ber")
}
