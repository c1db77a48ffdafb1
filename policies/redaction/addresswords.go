package redaction

import (
	_ "embed"
	"strings"
	"sync"
)

// role is the set of parts that a word can play in or before a street address.
type role uint16

const (
	// streetBefore stands before a street's name and streetAfter after it: "Jl.", "Avenue".
	streetBefore role = 1 << iota
	streetAfter
	// ambiguous marks a word for a street that has an everyday meaning too: "jalan", "drive".
	ambiguous
	// numbered stands before a number or a code: "No.", "Blok", "Suite".
	numbered
	// dwelling marks the numbered words that occur in little but addresses.
	dwelling
	// district stands before the name of a place smaller than a town.
	district
	// townBefore stands before the name of a town or a province.
	townBefore
	direction
	// addressLabel announces an address, and delivery may do so.
	addressLabel
	delivery
	// moving marks the words of delivery that are as often about software: "moved to Java 17".
	moving
	// lead may stand between a label and its address.
	lead
	// noStreet is never part of a street's name.
	noStreet
	// inner marks the words of noStreet that may stand inside an address after all: "Pasar Minggu", "depan masjid".
	inner

	addressTriggers = streetBefore | streetAfter | dwelling | district | addressLabel
)

var addressRoles = tableOf(map[role]string{
	streetBefore: `jl jln jalan gg gang lorong lr perum perumahan komplek kompleks komp cluster klaster apartemen ruko rukan gedung
		kp kampung dusun dsn dukuh banjar br lingkungan lingk jorong griya wisma graha rusun rusunawa villa vila taman pondok
		rue rua calle avenida avda av via viale piazza corso strada ul ulica carrer paseo travessa chemin quai route highway hwy`,
	streetAfter: `street streets st str road rd avenue ave boulevard blvd lane ln drive dr court ct place pl terrace way circle cir crescent close square sq
		parkway pkwy highway hwy freeway expressway turnpike pike trail alley plaza loop row walk gardens grove hill hills heights park mews quay
		causeway cross nagar colony marg salai apartments residence estate utca terrasse
		mill mills mountain ridge creek crossing junction cove bend manor meadow meadows village valley garden springs harbor harbour parade complex`,
	ambiguous: `jalan gang lorong lr komplek kompleks komp cluster klaster apartemen ruko gedung kampung kp br banjar lingkungan griya wisma graha villa vila
		taman pondok perumahan via av corso route highway ul streets st str rd dr drive court ct place pl way circle cir close square sq trail plaza loop row
		walk gardens grove hill hills heights park lane alley pike colony apartments residence estate terrace freeway cross
		mill mills mountain ridge creek crossing junction cove bend manor meadow meadows village valley garden springs harbor harbour parade complex`,
	numbered: `no nomor nomer nmr number blok blk block kav kavling km rt rw rtrw lt lantai floor fl unit tower apt apartment suite ste flat room
		building bldg box psc sektor sector plot door`,
	dwelling:     `rt rw rtrw blok kav kavling apt suite box psc flat`,
	district:     `kel kelurahan desa ds kec kecamatan nagari gampong`,
	townBefore:   `kota kab kabupaten kotamadya prov provinsi propinsi`,
	direction:    `n s e w ne nw se sw north south east west`,
	addressLabel: `address adress addres alamat alamatnya alamatku almt beralamat`,
	delivery: `live lives living lived reside resides stay staying moved move moving located deliver delivered delivery ship shipped send sent mail home house
		tinggal rumah rumahku rumahnya pindah kirim dikirim kirimkan kirimin antar diantar anter jemput domisili lokasi kos kost`,
	moving: `move moved moving pindah`,
	inner:  `minggu bulan tol kaki dekat depan sebelah belakang samping patokan gate`,
	lead: `is was to at on in as be should will now my our the new current home mailing billing shipping delivery full correct it its it's sure ok yes
		di ke adalah yaitu jadi menjadi saya aku ku kami nya yang yg baru lengkap rumah kantor pengiriman tujuan ini itu ya kak iya oke`,
	noStreet: `a an the and or but of to at on in into from for with by as is are was were be been am i i'm me my you your he she it its it's we our they their his her
		this that these those there here not no yes so if then than do does did can could will would should have has had please thanks thank ok okay sure
		what which when where who how why any some all each every other another same wrong right only just also about near down up off across along per
		phone mobile contact email name ssn zip postcode code order orders address card account number date time change update need want
		second seconds minute minutes min mins hour hours hr hrs day days week weeks month months year years mile miles star stars seat seats
		gb tb mb usb ssd hard flash disk google top supreme superior test wheel one two long short best good bad easy quick more most
		windows android iphone version terminal gate room platform chapter page step level item items ticket tickets table line lines
		monday tuesday wednesday thursday friday saturday sunday today tomorrow yesterday
		di ke dari dan atau yang yg ini itu ya yah kak ka gan sis dong deh sih nih kok aja saja juga lagi sudah udah belum masih tidak gak ga nggak bisa mau
		saya aku kami kamu anda dia ada untuk buat dengan sama tapi karena kalau kalo apa berapa kapan gimana mana tolong mohon terima makasih
		hp wa telp telepon nama atas penerima rek rekening kode kodepos pesanan paket ongkir harga kirim dekat depan sebelah belakang samping patokan
		kaki tol terus lancar macet rusak normal keluar pulang jalan-jalan sekitar selama sejak sampai hari jam menit bulan minggu tahun tanggal versi
		besok kemarin sekarang tadi nanti senin selasa rabu kamis jumat sabtu`,
})

// hasStreetStart recognises a street that runs into its town, as in "memorial streetavon".
func hasStreetStart(word string) bool {
	for _, start := range [...]string{"street", "avenue", "nagar", "road", "drive", "lane"} {
		if len(word) > len(start)+2 && strings.HasPrefix(word, start) {
			return true
		}
	}
	return false
}

// streetEndings close the one-word street names of northern Europe, as in Hauptstraße,
// and a street typed without its space.
var streetEndings = strings.Fields(`straße strasse str gasse weg allee platz damm straat laan plein gracht dreef steeg singel vej gade stræde
	gatan vägen gränd veien vegen gata katu ntie kuja braut stræti vegur street avenue nagar`)

func hasStreetEnding(word string) bool {
	const shortestStem = 3
	if strings.EqualFold(word, "broadway") {
		return true
	}
	for _, ending := range streetEndings {
		if len(word) >= len(ending)+shortestStem && word[len(word)-1] == ending[len(ending)-1] && strings.HasSuffix(word, ending) {
			return true
		}
	}
	return false
}

//go:embed towns.txt
var townsFile string

var towns = sync.OnceValue(func() map[string]bool {
	var names strings.Builder
	for line := range strings.Lines(townsFile) {
		if line[0] != '#' {
			names.WriteString(line)
		}
	}
	return setOf(names.String())
})

// isTown reports whether an Indonesian town or province starts with t.
func isTown(text string, t token) bool {
	name := strings.ToLower(t.text)
	return towns()[name] || towns()[name+strings.ToLower(tokenAfter(text, t.end).text)]
}

// roleOf also reads a word that runs into its number, such as No12 or RT03.
func roleOf(t token) role {
	end, _ := skip(t.text, 0, letters)
	if isDigit(at(t.text, end)) || at(t.text, end) == '/' {
		return lookUp(addressRoles, t.text[:end]) & (numbered | dwelling)
	}
	return lookUp(addressRoles, t.text)
}
