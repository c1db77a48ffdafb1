package embedding

import "testing"

func TestARowPointsWhereItsWordDoes(t *testing.T) {
	for text, known := range map[string]bool{"parcel": true, "tagihannya": true, "xqzzt": false} {
		word := Scan(text)
		word.Next()
		sense, _ := word.Sense()
		var row Row
		if row.Load(sense) != known {
			t.Fatalf("%q has a row: want %v", text, known)
		}
		cosine := float64(Dot(row[:], Builtin().Vector(text))) / (RowLength * Unit)
		if known && (cosine < 0.9 || cosine > 1.1) {
			t.Errorf("%q: cosine %.2f", text, cosine)
		}
	}
}
