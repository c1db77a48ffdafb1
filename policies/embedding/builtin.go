package embedding

import (
	"context"
	_ "embed"
	"encoding/binary"
	"encoding/hex"
)

// Dimensions is the length of the built-in model's vectors.
const Dimensions = 256

// Senses is the bound below which a sense is that of a word with a row.
const Senses = 1 << 17

// builtinFile is written by train/table.py and used in place. All numbers are little-endian.
//
//	header  "TFE1", the number of slots (4 bytes), a digest of the rest (8), padding
//	slots   an open-addressed table of entries, 8 bytes each
//	rows    Dimensions four-bit values each, where v stands for v-7.5
//
//go:embed builtin.bin
var builtinFile string

const (
	headerBytes = 64
	rowBytes    = Dimensions / 2
)

// entry is a slot: 32 bits of the key, the row (17 bits), the rarity (7) and the weight (8).
type entry uint64

func (e entry) row() int       { return int(e >> 15 & (Senses - 1)) }
func (e entry) rarity() int    { return int(e >> 8 & 127) }
func (e entry) weight() uint64 { return uint64(e & 255) }

type table struct {
	name, slots, rows string
}

var builtin = func() *table {
	rowsAt := headerBytes + 8*int(binary.LittleEndian.Uint32([]byte(builtinFile[4:8])))
	return &table{
		name:  "builtin-" + hex.EncodeToString([]byte(builtinFile[8:12])),
		slots: builtinFile[headerBytes:rowsAt],
		rows:  builtinFile[rowsAt:],
	}
}()

// Builtin returns the model that is compiled into the program: a weighted sum of one row per word.
func Builtin() Local { return builtin }

func (t *table) Model() string { return t.name }

func (t *table) Embed(ctx context.Context, texts []string) ([]Vector, error) {
	return embedAll(ctx, t, texts)
}

func (t *table) Vector(text string) Vector {
	var sum rowSum
	for words := Scan(text); words.Next(); {
		if e := t.find(words.Key); e != 0 {
			sum.add(t.rowOf(e), e.weight())
		} else if words.Mark == 0 {
			t.addUnknown(&sum, &words)
		}
	}
	sum.flush()
	if !sum.used {
		return nil
	}
	return Quantize(sum.total[:])
}

func (t *table) rowOf(e entry) string { return t.rows[e.row()*rowBytes:][:rowBytes] }

// find returns 0 for a key that the model lacks.
func (t *table) find(key Key) entry {
	mixed := key.Mixed()
	at := 8 * int(mixed>>32*uint64(len(t.slots)/8)>>32)
	for {
		e := entry(load64(t.slots[at:]))
		if e == 0 || uint32(e>>32) == uint32(mixed) {
			return e
		}
		at += 8
		if at == len(t.slots) {
			at = 0
		}
	}
}

func load64(s string) uint64 { return binary.LittleEndian.Uint64([]byte(s[:8])) }

// rowSum adds weighted rows four values at a time, in the 16-bit lanes of ordinary integers.
type rowSum struct {
	lanes   [rowBytes / 8][4]uint64
	pending uint64 // the weights in lanes
	used    bool
	total   [Dimensions]int32
}

func (s *rowSum) add(row string, weight uint64) {
	if (s.pending+weight)*15 > 0xFFFF {
		s.flush()
	}
	s.pending += weight
	const low = 0x000F000F000F000F
	row = row[:rowBytes]
	for i := range s.lanes {
		x, lanes := load64(row[8*i:]), &s.lanes[i]
		lanes[0] += (x & low) * weight
		lanes[1] += (x >> 4 & low) * weight
		lanes[2] += (x >> 8 & low) * weight
		lanes[3] += (x >> 12 & low) * weight
	}
}

func (s *rowSum) flush() {
	offset := 15 * int32(s.pending)
	for i := range s.lanes {
		total := (*[16]int32)(s.total[16*i:])
		for j, x := range &s.lanes[i] {
			total[j] += 2*int32(uint16(x)) - offset
			total[j+4] += 2*int32(uint16(x>>16)) - offset
			total[j+8] += 2*int32(uint16(x>>32)) - offset
			total[j+12] += 2*int32(uint16(x>>48)) - offset
		}
	}
	s.used = s.used || s.pending > 0
	s.lanes, s.pending = [rowBytes / 8][4]uint64{}, 0
}
