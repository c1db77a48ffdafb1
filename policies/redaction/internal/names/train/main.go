// Command train fits the model of package names. docs/redaction.md describes its data.
//
//	go run ./policies/redaction/internal/names/train DATA policies/redaction/internal/names/model.bin
package main

import (
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/turnfold/turnfold/policies/redaction/internal/names"
)

const (
	epochs    = 16
	firstRate = 0.015
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: train DATA_FOLDER MODEL_FILE")
		os.Exit(2)
	}
	if err := train(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func train(folder, output string) error {
	random := rand.New(rand.NewPCG(1, 2))
	c, err := readCorpus(folder, random)
	if err != nil {
		return err
	}
	n := newNetwork(random, c.commonWords())
	var model *names.Model
	for epoch := range epochs {
		all := c.epoch()
		for i := range all {
			progress := (float32(epoch) + float32(i)/float32(len(all))) / epochs
			n.learn(&all[i], firstRate*(1-progress))
		}
		model = n.quantize()
	}
	for _, set := range c.sets {
		report(model, set)
	}
	return os.WriteFile(output, model.Bytes(), 0o644)
}

// report prints, for a few thresholds, the share of a set's held-out names that
// are found whole and the share of its held-out lines without one that are left alone.
func report(model *names.Model, set *set) {
	fmt.Printf("%-16s", set.name)
	for _, threshold := range []int32{-names.Unit, 0, names.Unit} {
		var found, all, alone, clean float64
		for _, s := range set.heldOut {
			hasName, isFlagged, isWhole := false, false, true
			for i, score := range model.Scores(s.words) {
				isFlagged = isFlagged || score > threshold
				if !s.isName[i] {
					continue
				}
				hasName, isWhole = true, isWhole && score > threshold
				if i+1 == len(s.words) || !s.isName[i+1] {
					all++
					found += count(isWhole)
					isWhole = true
				}
			}
			clean += count(!hasName)
			alone += count(!hasName && !isFlagged)
		}
		fmt.Printf("   over %+d: found %.3f, left alone %.3f", threshold/names.Unit, found/max(all, 1), alone/max(clean, 1))
	}
	fmt.Println()
}

func count(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
