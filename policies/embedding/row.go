package embedding

// RowLength is the length of every Row, give or take a few percent.
const RowLength = 95

// Row is the direction of one word in the built-in model's space.
type Row [Dimensions]int8

// Load fills the row for a sense that Scanner.Sense returned. It reports false for a word that the model lacks.
func (r *Row) Load(sense Key) bool {
	if sense >= Key(len(builtin.rows)/rowBytes) {
		return false
	}
	packed := builtin.rows[sense*rowBytes:][:rowBytes]
	for i := range rowBytes {
		*(*[2]int8)(r[2*i:]) = unpacked[packed[i]]
	}
	return true
}

var unpacked = func() (values [256][2]int8) {
	for b := range values {
		values[b] = [2]int8{int8(b&15)*2 - 15, int8(b>>4)*2 - 15}
	}
	return values
}()
