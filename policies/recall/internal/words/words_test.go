package words

import (
	"slices"
	"strings"
	"testing"
)

func TestInflectionsShareAStem(t *testing.T) {
	for group := range strings.SplitSeq(`kirim dikirim mengirim pengiriman kiriman kirimkan terkirim dikirimkan kirimannya,
		pesan pesanan memesan dipesan pemesanan pesananku pesen,bayar membayar pembayaran dibayarkan bayarnya,
		tulis menulis tulisan penulis,masak memasak masakan,pakai memakai dipakai pemakaian pake,
		nikah menikah pernikahan,sewa menyewa disewakan,nyanyi menyanyi penyanyi,isi mengisi diisi,
		beli membeli pembelian dibeli,kerja bekerja pekerjaan kerjanya,makan makanan dimakan,
		simpan menyimpan disimpan penyimpanan,kunjung mengunjungi kunjungan,suka menyukai kesukaan disukai,
		kembali pengembalian dikembalikan,tinggal tinggalku,sepatu sepatuku sepatunya,lari berlari pelari,
		terbang penerbangan,tanam menanam tanaman,langganan berlangganan,jalan perjalanan berjalan,
		main bermain permainan pemain,renang berenang,tinggal ditinggal,proses diproses,pancing memancing,tanya bertanya pertanyaan,batal membatalkan pembatalan,rokok merokok,
		dog anjingku,address alamatnya,ship shipping dikirim,paint painted painting paintings,buy bought buying,memory memories,Italian Italians,human humans,
		discover discovered discovers,perform performed performance,mentor mentors mentoring,meditate meditation,
		dinner dinners,pet pets,member members,café cafe CAFE,medicine medicines,berry berries,diet diets dieting,
		dine dined dining,keep keeping,dive diving,merge merging,permit permits permitted,die died,peel peeling`, ",") {
		forms := strings.Fields(group)
		want, _ := Stem(forms[0])
		for _, form := range forms {
			if got, class := Stem(form); got != want || class != Content && class != Courtesy {
				t.Errorf("%s gives %s (class %d), but %s gives %s", form, got, class, forms[0], want)
			}
		}
	}
}

func TestUnrelatedWordsKeepApart(t *testing.T) {
	for _, pair := range [][2]string{
		{"sekolah", "seko"}, {"masalah", "masa"}, {"buku", "bu"}, {"kemeja", "meja"}, {"bulan", "bulu"}, {"diskon", "skon"},
		{"distance", "stance"}, {"display", "play"}, {"menikah", "tikah"}, {"cat", "paint"}, {"air", "water"}, {"4821", "4812"}, {"ORD7731s", "ORD7731"},
	} {
		first, _ := Stem(pair[0])
		if second, _ := Stem(pair[1]); first == second {
			t.Errorf("%s and %s both give %s", pair[0], pair[1], first)
		}
	}
}

func pick(text string, wanted func(Word) bool) (picked []string) {
	all, _ := Scan(nil, text)
	for _, word := range all {
		if wanted(word) {
			picked = append(picked, word.Text)
		}
	}
	return picked
}

func TestContentWords(t *testing.T) {
	for text, want := range map[string]string{
		"I won't say who won Maya’s race": "won Maya race",
		"ok thanks, makasih ya kak 🙏":     "",
		"pesanan ORD-7731 belum sampai":   "pesanan ORD 7731",
		"住在北京 dan Москва":                 "住在 在北 北京 Москва",
	} {
		if got := pick(text, func(w Word) bool { return w.Class == Content }); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestQuestions(t *testing.T) {
	for text, want := range map[string]string{
		"I moved. Any tips?":                  "Any tips",
		"My parcel is late, can you check?":   "can you check",
		"Where is my parcel, please?":         "Where is my parcel please",
		"nama anjingku siapa ya":              "nama anjingku siapa ya",
		"where do i live":                     "where do i live",
		"Remember that my code is 4821":       "",
		"When I was young I lived in Padang.": "",
	} {
		if got := pick(text, func(w Word) bool { return w.Asks }); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q asks %q", text, got)
		}
	}
}
