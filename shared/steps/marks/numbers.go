package marks

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	// idOverlap is the default for a number that is no time.
	idOverlap = 1000

	// A number may be a time if it lies between these seconds since 1970, which are in 2004 and 2099.
	earliest, latest = 1_100_000_000, 4_100_000_000

	millis, micros, nanos = 1_000, 1_000_000, 1_000_000_000
)

// ticksPerSecond is 0 unless a number looks like milliseconds, microseconds or nanoseconds since 1970.
func ticksPerSecond(mark int64) int64 {
	for _, ticks := range []int64{millis, micros, nanos} {
		if seconds := mark / ticks; earliest <= seconds && seconds <= latest {
			return ticks
		}
	}
	return 0
}

// ParseOverlap reads the overlap of a column of numbers. It gives nil for the default.
func ParseOverlap(text string) (*int64, error) {
	if text == "" {
		return nil, nil
	}
	overlap, err := strconv.ParseInt(text, 10, 64)
	return &overlap, err
}

// Behind gives the mark that lies an overlap behind another. For a number that looks like a time, the default is an
// hour. If an id is mistaken for a time, a run only reads more than it needs to.
func Behind(mark int64, overlap *int64) int64 {
	if overlap == nil {
		overlap = new(max(idOverlap, ticksPerSecond(mark)*int64(time.Hour/time.Second)))
	}
	return max(mark, None+*overlap) - *overlap
}

// numberCeiling is the highest number so far. Where the numbers are times, it leaves out those in the future, so that
// one row dated far ahead does not hide all that follow.
func (s Source) numberCeiling(ctx context.Context) (int64, error) {
	top, err := s.highest(ctx, s.Range)
	if err != nil || s.OwnOverlap {
		return top, err
	}
	now := time.Now().UnixMicro()
	// Nanoseconds are left out, since ids that are made from a clock look like them, and run ahead of the present.
	for _, ticks := range []int64{micros, millis} {
		present := now / (micros / ticks)
		if top <= present {
			continue
		}
		past, err := s.highest(ctx, fmt.Sprintf("%s between %d and %d", s.Column, earliest*ticks, present))
		if err != nil || past != None {
			return past, err
		}
	}
	return top, nil
}

func (s Source) highest(ctx context.Context, condition string) (mark int64, err error) {
	err = s.DB.Read(ctx, func(reader warehouse.Reader) error {
		found, err := warehouse.All(ctx, reader, s.selectOf("max("+s.Column+")", condition))
		if err == nil {
			mark = s.parse(found[0][0])
		}
		return err
	})
	return mark, err
}
