package recall

import (
	"fmt"
	"testing"
)

// BenchmarkAdd includes indexing, and eviction from a full store.
func BenchmarkAdd(b *testing.B) {
	c, next := newChat(), babble(b)
	items := make([]Item, 2*roomy)
	for i := range items {
		items[i] = c.item(next(), i%2 == 0)
	}
	for name, keep := range map[string]int{"growing": 200, "full": 1 << 60} {
		b.Run(name, func(b *testing.B) {
			var s *Store
			for i := 0; b.Loop(); i++ {
				if i%keep == 0 {
					s = &Store{}
				}
				s.Add(items[i%len(items)], roomy)
				s.indexed()
			}
		})
	}
}

func BenchmarkSearch(b *testing.B) {
	for _, size := range []int{10, 100, 1000, 10000} {
		c, next := busyChat(b, size), babble(b)
		for range size {
			next()
		}
		var turns, questions []Query
		for _, row := range readTable(b, "testdata/facts.txt") {
			turns = append(turns, c.query(next(), defaultMinScore))
			questions = append(questions, c.query(row[1], 0))
		}
		c.indexed()
		for name, queries := range map[string][]Query{"turn": turns, "ranked": questions} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					c.Search(queries[i%len(queries)])
				}
				b.ReportMetric(float64(c.Size()/size), "heap-B/memory")
			})
		}
	}
}

// BenchmarkLoad includes the index that the first search builds.
func BenchmarkLoad(b *testing.B) {
	for _, size := range []int{10, 100, 10000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			stored := disk{}
			stored.save(b, busyChat(b, size).Store)
			for b.Loop() {
				stored.load(b).indexed()
			}
		})
	}
}
