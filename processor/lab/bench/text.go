package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// language is the stock that sentences are drawn from. Words are combined at random
// and mixed with invented names and numbers, so no message occurs twice.
type language struct {
	asks, answers, joints []string
	topics                [][]string
}

func phrases(list string) []string { return strings.Split(list, "|") }

var languages = []language{{
	asks: phrases("could you check|I need help with|what happened to|please tell me about|why is there a problem with|I want to change|" +
		"how long does it take for|can I cancel|yesterday I asked about|my sister is waiting for|is there any news on|I still cannot find"),
	answers: phrases("I have looked up|thanks for waiting, here is|our records show|you can update|I am sorry about|the team confirmed|" +
		"it usually takes two days for|I have just sent|there is no extra fee for|please review|we will follow up on|the latest note mentions"),
	joints: phrases("and|because of|together with|before|after|instead of|as well as|but not|since|regarding|without|depending on"),
	topics: [][]string{
		phrases("the parcel|the courier|the tracking page|my delivery address|the warehouse|express shipping|the damaged box|the pickup point|customs clearance|the missing item"),
		phrases("the invoice|a double charge|my refund|the bank transfer|the monthly instalment|the late fee|an expired voucher|the receipt|sales tax|my loyalty points"),
		phrases("the morning flight|a window seat|checked baggage|the boarding pass|our hotel room|the airport shuttle|travel insurance|a long layover|the return ticket|late checkout"),
		phrases("the router|a slow connection|the firmware update|my data plan|the technician's visit|weak signal upstairs|the blinking light|roaming|the fibre cable|a replacement modem"),
		phrases("the dentist|my prescription|a blood test|the clinic's hours|the referral letter|a follow-up visit|the vaccination record|physiotherapy|the waiting list|an allergy"),
	},
}, {
	asks: phrases("kak tolong cek|saya mau tanya soal|gimana ya dengan|kenapa belum ada kabar|bisa bantu ubah|aku masih bingung sama|" +
		"berapa lama proses|boleh minta info|kemarin sudah lapor tentang|adik saya menunggu|mau batalin|kok masih bermasalah"),
	answers: phrases("sudah kami periksa|terima kasih sudah menunggu, berikut|menurut catatan kami|Kakak bisa memperbarui|mohon maaf atas kendala|tim kami memastikan|" +
		"biasanya perlu dua hari untuk|baru saja kami kirimkan|tidak ada biaya tambahan untuk|silakan tinjau|akan kami tindak lanjuti|laporan terakhir menyebut"),
	joints: phrases("dan|karena|beserta|sebelum|setelah|bukan|juga|tapi tanpa|sejak|terkait|selain|tergantung"),
	topics: [][]string{
		phrases("paketnya|kurir|halaman pelacakan|alamat pengiriman|gudang sortir|ongkir kilat|kardus yang penyok|titik penjemputan|bea cukai|barang yang kurang"),
		phrases("tagihannya|potongan ganda|pengembalian dana|transfer bank|cicilan bulanan|denda keterlambatan|voucher kedaluwarsa|bukti bayar|pajak|poin hadiah"),
		phrases("penerbangan pagi|kursi dekat jendela|bagasi|tiket masuk pesawat|kamar hotel|jemputan bandara|asuransi perjalanan|transit lama|tiket pulang|jadwal menginap"),
		phrases("routernya|koneksi lemot|pembaruan perangkat|kuota internet|kunjungan teknisi|sinyal lantai atas|lampu yang berkedip|paket luar negeri|kabel optik|modem pengganti"),
		phrases("dokter gigi|resep obat|tes darah|jam praktik klinik|surat rujukan|kontrol ulang|kartu vaksin|fisioterapi|antrean|alerginya"),
	},
}}

var syllables = phrases("ba|de|ki|lo|mu|na|ri|sa|tan|wi|yo|gar|pur|len|zo|ha")

// say makes message n of a user's conversation, of about the given number of words.
// The subject changes every dozen messages, and one in twenty holds personal data.
func say(user, n int, asking bool, words int) string {
	rng := rand.New(rand.NewPCG(uint64(user), uint64(n)))
	pick := func(from []string) string { return from[rng.IntN(len(from))] }
	l := languages[user%len(languages)]
	topic, openers, end := l.topics[(user/2+n/12)%len(l.topics)], l.answers, ". "
	if asking {
		openers, end = l.asks, "? "
	}
	var text strings.Builder
	for target := words * (3 + rng.IntN(6)); text.Len() < target; text.WriteString(end) {
		fmt.Fprintf(&text, "%s %s %s %s", pick(openers), pick(topic), pick(l.joints), pick(topic))
		switch name := pick(syllables) + pick(syllables) + pick(syllables); rng.IntN(40) {
		case 0:
			fmt.Fprintf(&text, ", %s%d@example.com", name, rng.IntN(100))
		case 1, 2, 3, 4, 5, 6:
			fmt.Fprintf(&text, " ORD-%d", 10000+rng.IntN(90000))
		case 7, 8, 9, 10:
			fmt.Fprintf(&text, ", Rp%d.000", 10+rng.IntN(900))
		case 11, 12, 13, 14, 15, 16, 17, 18:
			fmt.Fprintf(&text, " (%s%s)", strings.ToUpper(name[:1]), name[1:])
		}
	}
	return strings.TrimSpace(text.String())
}
