package words

import "strings"

// Role is what a word says about how its sentence relates to other turns.
type Role uint8

// The roles. A word may have several.
const (
	Changes  Role = 1 << iota // something is no longer as it was: moved, now, ganti
	Corrects                  // what was just said was wrong: meant, ralat
	Quotes                    // the talk is of what was said: suggested, bilang

	// The sides of a life in which a change is told in other words than the
	// state: "I live in Bandung", and later "we moved to Surabaya".
	home
	work
	partner
	study
	belongings

	Sides = home | work | partner | study | belongings
)

var roles = func() map[string]Role {
	all := map[string]Role{}
	for role, list := range map[Role]string{
		Changes: `now nowadays anymore longer instead currently new newly changed changing stopped started cancelled canceled
			rescheduled postponed renamed updated update died passed turned turns raised lowered increased dropped
			sekarang skrg skrng kini baru diganti berganti berubah diubah berhenti mulai diundur dimajukan batal dibatalkan meninggal naik turun ternyata`,
		Changes | home:       `moved moving relocated relocating settled pindah pindahan`,
		Changes | work:       `quit resigned joined became promoted retired fired hired laid transferred resign phk dipecat pensiun diterima dimutasi`,
		Changes | partner:    `married engaged divorced separated broke menikah nikah tunangan cerai bercerai putus`,
		Changes | study:      `graduated enrolled lulus wisuda`,
		Changes | belongings: `switched replaced upgraded downgraded sold traded ganti dijual jual tukar upgrade`,
		home:                 `live lives living based reside home address apartment flat tinggal domisili menetap rumah rumahku alamat alamatku kos ngekos kontrakan`,
		work:                 `work works working job employer company career kerja bekerja kerjaan pekerjaan kantor kantorku karyawan`,
		partner:              `single dating girlfriend boyfriend fiance fiancee wife husband lajang jomblo pacar pacarku pacaran istri suami`,
		study:                `study studying student university college kuliah mahasiswa semester kampus`,
		belongings:           `drive use using own car phone laptop plan provider pakai pake mobil mobilku motor motorku hp hpku langganan`,
		Corrects: `meant mean correction typo oops whoops actually mistake wrong scratch rather sorry wait no nope
			ralat koreksi maksudnya maksud maksudku salah keliru harusnya seharusnya bukan deng ding eh maaf`,
		Quotes: `said told mentioned suggested recommended gave provided listed explained wrote created described shared discussed talked
			conversation chat earlier previous
			bilang sebutkan sebut sarankan saranin rekomendasikan rekomendasiin jelaskan jelasin kasih berikan tadi kemarin bahas`,
	} {
		for word := range strings.FieldsSeq(list) {
			all[word] |= role
		}
	}
	return all
}()
