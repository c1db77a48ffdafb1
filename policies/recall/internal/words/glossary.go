package words

import (
	"strings"
	"sync"
)

// glossary gives everyday Indonesian words the stem of their English
// counterpart, since people state a fact in one language and ask in the other.
// It leaves out roots with several meanings, and those that are also English words.
var glossary = sync.OnceValue(func() map[string]string {
	stems := map[string]string{}
	for pair := range strings.FieldsSeq(`
		nama=name alamat=address umur=age usia=age lahir=born ultah=birthday nomor=number kode=code sandi=password rahasia=secret
		istri=wife suami=husband anak=child ibu=mother ayah=father kakek=grandfather nenek=grandmother paman=uncle bibi=aunt
		putra=son putri=daughter sepupu=cousin keluarga=family teman=friend sahabat=friend tetangga=neighbor bayi=baby nikah=married
		anjing=dog kucing=cat ikan=fish burung=bird kelinci=rabbit kuda=horse hewan=animal binatang=animal bunga=flower pohon=tree
		rumah=house kamar=room dapur=kitchen pintu=door jendela=window atap=roof lantai=floor kunci=key kursi=seat kebun=garden
		kota=city desa=village negara=country pantai=beach gunung=mountain pulau=island sungai=river stasiun=station bandara=airport
		kantor=office sekolah=school universitas=university kampus=campus toko=shop pasar=market restoran=restaurant gudang=warehouse
		masjid=mosque gereja=church perpustakaan=library apotek=pharmacy klinik=clinic apartemen=apartment loker=locker
		kerja=work guru=teacher dokter=doctor perawat=nurse insinyur=engineer manajer=manager bos=boss perusahaan=company bisnis=business
		rapat=meeting proyek=project laporan=report wawancara=interview gaji=salary jadwal=schedule tenggat=deadline ujian=exam kelas=class
		mobil=car sepeda=bicycle kereta=train pesawat=plane terbang=flight kapal=boat taksi=taxi parkir=park tiket=ticket paspor=passport
		libur=holiday wisata=travel koper=suitcase bagasi=luggage pindah=move tinggal=live tiba=arrive
		makan=eat minum=drink masak=cook sarapan=breakfast kopi=coffee teh=tea susu=milk gula=sugar nasi=rice roti=bread kue=cake
		daging=meat ayam=chicken sapi=beef udang=shrimp telur=egg kacang=peanut sayur=vegetable keju=cheese cokelat=chocolate pedas=spicy
		alergi=allergy obat=medicine darah=blood demam=fever batuk=cough gigi=tooth jantung=heart lutut=knee tangan=hand kepala=head
		sehat=health hamil=pregnant tidur=sleep rokok=smoke operasi=surgery vaksin=vaccine kacamata=glasses takut=afraid
		warna=color merah=red biru=blue hijau=green kuning=yellow hitam=black putih=white ungu=purple ukuran=size favorit=favorite
		sepatu=shoe kemeja=shirt celana=trousers jaket=jacket ransel=backpack dompet=wallet topi=hat cincin=ring hadiah=gift kado=gift
		buku=book film=movie lagu=song musik=music gitar=guitar biola=violin foto=photo hobi=hobby olahraga=sport catur=chess
		baca=read tulis=write nyanyi=sing renang=swim lari=run lukis=paint tonton=watch nonton=watch bahasa=language
		uang=money harga=price biaya=cost bayar=pay beli=buy jual=sell sewa=rent utang=debt hutang=debt tagihan=bill pajak=tax
		anggaran=budget saldo=balance diskon=discount kupon=coupon kartu=card kredit=credit tunai=cash faktur=invoice asuransi=insurance
		akun=account rekening=account investasi=invest transaksi=transaction langganan=subscription garansi=warranty
		pesanan=order kirim=ship paket=parcel package=parcel kurir=courier produk=product stok=stock batal=cancel keluhan=complaint
		rusak=break hilang=lose bocor=leak terlambat=late telat=late
		telepon=phone ponsel=phone hp=phone komputer=computer layar=screen baterai=battery kamera=camera mesin=machine listrik=electricity
		aplikasi=app surel=email cuaca=weather hujan=rain
		senin=monday selasa=tuesday rabu=wednesday kamis=thursday jumat=friday sabtu=saturday pagi=morning malam=night`) {
		word, english, _ := strings.Cut(pair, "=")
		stems[stemOf(word)] = stemOf(english)
	}
	return stems
})
