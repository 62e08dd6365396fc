package spill_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/weir-etl/weir/shared/steps/match/spill"
)

func numbered(keys []string) spill.Stream {
	return func(yield func(key, value []byte) error) error {
		for i, key := range keys {
			if err := yield([]byte(key), []byte(strconv.Itoa(i))); err != nil {
				return err
			}
		}
		return nil
	}
}

func TestAJoinFindsTheSamePairsInAnyMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() (keys []string) {
		for range 1500 {
			keys = append(keys, strconv.Itoa(random.IntN(1000))[1:])
		}
		return keys
	}
	build, probe := draw(), draw()
	for _, distinct := range []bool{false, true} {
		want := map[[2]string]int{}
		for j, probed := range probe {
			for i, built := range build {
				if built == probed {
					want[[2]string{strconv.Itoa(i), strconv.Itoa(j)}]++
					if distinct {
						break
					}
				}
			}
		}
		for _, memory := range []int{5000, 50_000, 1 << 20} {
			got := map[[2]string]int{}
			err := spill.Join{Memory: memory, Distinct: distinct, Part: func(table *spill.Table, probe spill.Stream) error {
				return probe(func(key, value []byte) error {
					for entry := range table.With(key) {
						got[[2]string{string(entry.Value), string(value)}]++
					}
					return nil
				})
			}}.Run(numbered(build), numbered(probe))
			if err != nil || !maps.Equal(got, want) {
				t.Errorf("distinct %v in %d bytes: got %d pairs, %v; want %d", distinct, memory, len(got), err, len(want))
			}
		}
	}
}

func TestOneKeyThatFillsTheMemoryIsNamed(t *testing.T) {
	keys := []string{"a", "b"}
	for range 100 {
		keys = append(keys, "crowd")
	}
	err := spill.Join{Memory: 2000, Part: func(*spill.Table, spill.Stream) error { return nil }}.Run(numbered(keys), spill.Empty)
	if crowd, ok := errors.AsType[*spill.CrowdError](err); !ok || string(crowd.Key) != "crowd" {
		t.Errorf("got %v", err)
	}
}
